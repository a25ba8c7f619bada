// Package host tests that no job and no hung file system can harm a host or
// another job. Most of its tests need root:
//
//	integration/host/install.sh && go test -tags full ./integration/host
//
// Jobs that take all memory or all pids run only in a small host: a cgroup
// beneath the test's own, or a virtual machine.
package host
