//go:build full

package gpu

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// Each is run in a worker's mount namespace, and leaves it one way to fence, or none.
const (
	onlyBPF    = "for m in $(findmnt -nt cgroup -O devices -o TARGET); do umount -l $m; done"
	onlyV1     = "for m in $(findmnt -nt cgroup2 -o TARGET); do umount -l $m; done && findmnt -t cgroup -O devices >/dev/null"
	cannotDeny = "mount -t tmpfs xce-test /sys/fs/cgroup"
)

// host is a cluster of one agent, whose devices and drivers are files beneath root.
type host struct {
	*rig.Node
	t       *testing.T
	cluster *rig.Cluster
	root    string
	cgroups string
}

func newHost(t *testing.T, cgroups string) *host {
	t.Parallel()
	c := rig.New(t)
	h := &host{t: t, cluster: c, root: filepath.Join(c.Dir, "root"), cgroups: cgroups}
	for _, dir := range []string{"dev", "proc/driver", "sys/class", "sys/bus/pci/devices"} {
		h.check(os.MkdirAll(h.path(dir), 0o755))
	}
	h.write("proc/devices", fmt.Sprintf("Character devices:\n195 nvidia\n%d nvidia-caps\n", capsMajor))
	for name, minor := range map[string]uint32{"null": 3, "zero": 5, "urandom": 9} {
		h.node(name, 1, minor)
	}
	return h
}

func underEachFence(t *testing.T, test func(*host)) {
	t.Parallel()
	for name, cgroups := range map[string]string{"BPF": onlyBPF, "v1": onlyV1} {
		t.Run(name, func(t *testing.T) { test(newHost(t, cgroups)) })
	}
}

func (h *host) start(flags ...string) {
	h.t.Helper()
	script := h.cgroups
	for _, name := range []string{"dev", "proc/driver", "proc/devices", "sys/class", "sys/bus"} {
		script += " && mount --bind " + rig.Quote(h.path(name)) + " /" + name
	}
	prefix := rig.PrivateMounts(script + " && mount -o remount,bind,dev /dev")
	h.Node = h.cluster.Add(rig.Spec{Name: "g1", Prefix: prefix, Flags: append([]string{"--slots", "16"}, flags...)})
	bin := filepath.Join(h.cluster.Dir, "bin")
	h.Must("slurm", "install", bin)
	h.Client = h.WithEnv("PATH=" + bin + ":" + os.Getenv("PATH"))
}

func (h *host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) path(name string) string { return filepath.Join(h.root, name) }

func (h *host) write(name, text string) {
	h.t.Helper()
	h.check(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	h.check(os.WriteFile(h.path(name), []byte(text), 0o644))
}

func (h *host) node(name string, major, minor uint32) {
	h.t.Helper()
	path := h.path("dev/" + name)
	h.check(os.MkdirAll(filepath.Dir(path), 0o755))
	h.check(unix.Mknod(path, unix.S_IFCHR, int(unix.Mkdev(major, minor))))
	h.check(os.Chmod(path, 0o666))
}

func (h *host) nvidiaNodes(minors ...uint32) {
	h.t.Helper()
	for _, minor := range minors {
		h.node(fmt.Sprint("nvidia", minor), 195, minor)
	}
}

func address(bus int) string { return fmt.Sprintf("0000:%02x:00.0", bus) }

func listing(bus int) string { return "proc/driver/nvidia/gpus/" + address(bus) }

// nvidiaCards lists GPUs with these minors on buses 0, 1 and so on. Each has the UUID GPU-bBUS.
func (h *host) nvidiaCards(minors ...int) {
	h.t.Helper()
	for bus, minor := range minors {
		h.write(listing(bus)+"/information", fmt.Sprintf(
			"Model: \t\t NVIDIA A100-SXM4-80GB\nGPU UUID: \t GPU-b%d\nBus Location: \t %s\nDevice Minor: \t %d\nGPU Excluded:\t No\n", bus, address(bus), minor))
	}
}

// capsMajor is one that the kernel keeps for local use, and gives to no driver.
const capsMajor = 60

// migInstance makes a GPU instance with one compute instance, whose capabilities are minor and the next.
func (h *host) migInstance(gpu, gi int, minor uint32) {
	h.t.Helper()
	dir := fmt.Sprintf("proc/driver/nvidia/capabilities/gpu%d/mig/gi%d", gpu, gi)
	for dir, minor := range map[string]uint32{dir: minor, dir + "/ci0": minor + 1} {
		h.write(dir+"/access", fmt.Sprintf("DeviceFileMinor: %d\nDeviceFileMode: 292\n", minor))
		h.node(fmt.Sprint("nvidia-caps/nvidia-cap", minor), capsMajor, minor)
	}
}

func (h *host) awaitGPUs(count int64) {
	h.t.Helper()
	rig.Eventually(h.t, fmt.Sprint(count, " GPUs"), func() bool { return h.ShowWorker("g1").Resources[model.GPU].Total == count })
}

// look prints, on one line, a process's variables for GPUs and then the nodes that are not denied to it.
const look = `echo $(env | grep -E '^(XCE_GPU_DEVICES|SLURM_STEP_GPUS|.*_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK)=' | sort) opens $(
	for node in /dev/nvidia* /dev/nvidia-caps/* /dev/kfd /dev/dri/*; do
		[ -c $node ] && { LC_ALL=C head -c0 $node 2>&1 | grep -q 'not permitted' || basename $node; }
	done | LC_ALL=C sort)`

// hold starts a job that keeps some GPUs.
func (h *host) hold(gpus int) string {
	h.t.Helper()
	id := h.Submit("--resource", fmt.Sprint("gpu=", gpus), "sleep", "600")
	h.AwaitState(id, model.Runs)
	return id
}

// sees checks what a command of xce, given look to run, prints.
func (h *host) sees(want string, args ...string) {
	h.t.Helper()
	if got := h.Must(append(args, "sh", "-c", look)...); got != want {
		h.t.Errorf("%s sees\n%s, want\n%s", args, got, want)
	}
}

func (h *host) hasLabels(want map[string]string) {
	h.t.Helper()
	if got := h.ShowWorker("g1").Labels; !maps.Equal(got, want) {
		h.t.Errorf("the labels are %v, want %v", got, want)
	}
}

func (h *host) saysUnenforced() bool {
	return strings.Contains(h.Must("worker", "show", "g1"), "access to GPUs")
}
