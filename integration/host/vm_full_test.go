//go:build full

package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"xce/integration/rig"
)

const (
	kernel = "/var/cache/xce-tests/vmlinuz" // from install.sh

	// inRootCgroup, among the kernel's arguments, says that the whole machine is
	// the small host: it has 1 GB, one core and 1,000 pids.
	inRootCgroup = "xce.small_machine"

	// guestTests are those that depend on the version of cgroups. They have only BusyBox there.
	guestTests = "^Test(Memory|Pids|Offer|Freeze)"
)

// guestInit is the machine's first process. The kernel turns its arguments with = into variables.
func guestInit(testFlags string) string {
	return `#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin XCE_TEST_BINARY=/opt/xce XCE_TEST_GUEST=1
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ip link set lo up
[ -z "$pid_max" ] || echo $pid_max >/proc/sys/kernel/pid_max
/opt/host.test -test.v ` + testFlags + ` </dev/null
echo "the tests exited with $?"
poweroff -f
`
}

// This machine may well have cgroup v1, and users have v2. Emulation is slow, so no other test runs meanwhile.
func TestUnderCgroupV2Alone(t *testing.T) {
	image := guestImage(t, "-test.parallel 1 -test.run "+rig.Quote(guestTests))
	for _, machine := range []struct{ name, mem, cores, args string }{
		{"in a delegated cgroup", "1600M", "2", ""},
		{"in the root cgroup", "1100M", "1", inRootCgroup + " pid_max=1000"}, // the kernel takes some
	} {
		t.Run(machine.name, func(t *testing.T) {
			t.Parallel()
			boot(t, image, machine.args, "-accel", "tcg", "-m", machine.mem, "-smp", machine.cores)
		})
	}
}

// boot runs an image on the machine that qemu's options describe, and expects its tests to pass.
func boot(t *testing.T, image, kernelArgs string, options ...string) {
	ctx, cancel := context.WithTimeout(t.Context(), 12*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "qemu-system-x86_64", append(options, "-cpu", "Nehalem",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-nic", "none", "-no-reboot", "-kernel", kernel, "-initrd", image,
		"-append", "console=ttyS0 loglevel=3 panic=-1 mitigations=off cgroup_no_v1=all "+kernelArgs)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := cmd.CombinedOutput()
	console := regexp.MustCompile(`(?m)^=== .*\n|\r`).ReplaceAllString(string(output), "")
	t.Logf("the console:\n%s", console)
	if err != nil || !strings.Contains(console, "the tests exited with 0\n") || !strings.Contains(console, "--- PASS") {
		t.Errorf("the tests did not pass in the virtual machine (qemu: %v)", err)
	}
}

// guestImage packs xce, these tests and BusyBox as an initramfs, which runs the tests with some flags.
func guestImage(t *testing.T, testFlags string) string {
	dir := t.TempDir()
	root, image := filepath.Join(dir, "root"), filepath.Join(dir, "initramfs")
	if err := os.Mkdir(root, 0o755); err != nil {
		t.Fatal(err)
	}
	rig.WriteProgram(t, root+"/init", []byte(guestInit(testFlags)))
	cmd := exec.Command("sh", "-ec", fmt.Sprintf(`
CGO_ENABLED=0 go test -c -trimpath -vet=off -tags full -ldflags '-s -w' -o %[1]s/opt/host.test .
cd %[1]s
mkdir -p bin dev etc proc run sys var
mkdir -m 1777 tmp var/tmp
cp %[2]s opt/xce
cp "$(command -v busybox)" bin
echo root:x:0:0::/:/bin/sh >etc/passwd
find . | cpio --create --format newc --quiet >%[3]s`, rig.Quote(root), rig.Quote(rig.Binary(t)), rig.Quote(image)))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("making the initramfs: %v\n%s", err, output)
	}
	return image
}
