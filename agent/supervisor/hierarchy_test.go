package supervisor

import "testing"

func TestOwnCgroup(t *testing.T) {
	const (
		unified = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		legacy  = "31 23 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n32 23 0:28 /box /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
	)
	for _, c := range []struct {
		mounts, membership, controller string
		want                           cgroup
	}{
		{unified, "0::/system.slice/xce.service\n", "", "/sys/fs/cgroup/system.slice/xce.service"},
		{unified, "0::/\n", "", "/sys/fs/cgroup"},
		{unified, "0::/\n", "memory", ""},
		{unified, "0::/../outside\n", "", ""},
		{legacy, "3:cpuset:/a\n2:cpu,cpuacct:/box/b\n0::/c\n", "cpu", "/cg/cpu,cpuacct/b"},
		{legacy, "2:cpu,cpuacct:/elsewhere\n", "cpu", ""},
		{legacy, "3:cpuset:/a\n0::/c\n", "", ""},
	} {
		equal(t, ownCgroup(c.mounts, c.membership, c.controller), c.want)
	}
}
