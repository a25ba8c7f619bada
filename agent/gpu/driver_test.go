package gpu

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// host is a directory of fake driver files, with plain files for device nodes.
type host struct {
	t *testing.T
	root
	Inventory
}

func newHost(t *testing.T, declared ...string) *host {
	return &host{t, root(t.TempDir()), Inventory{Declared: declared}}
}

func (h *host) write(name, text string) {
	h.t.Helper()
	if err := os.MkdirAll(filepath.Dir(h.path(name)), 0o755); err != nil {
		h.t.Fatal(err)
	}
	if err := os.WriteFile(h.path(name), []byte(text), 0o644); err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) remove(name string) {
	h.t.Helper()
	if err := os.RemoveAll(h.path(name)); err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) nodes(minors ...int) {
	for _, minor := range minors {
		h.write(fmt.Sprint("dev/nvidia", minor), "")
	}
}

func address(bus int) string { return fmt.Sprintf("0000:%02x:00.0", bus) }

func information(bus int) string { return nvidiaGPUs + "/" + address(bus) + "/information" }

// cards makes NVIDIA's driver list GPUs on buses 0, 1 and so on. Each has the UUID GPU-bBUS.
func (h *host) cards(minors ...int) {
	for bus, minor := range minors {
		h.write(information(bus), fmt.Sprintf("Model: \t\t NVIDIA A100-SXM4-80GB\nIRQ:   \t\t 18\nGPU UUID: \t GPU-b%d\n"+
			"Bus Location: \t %s\nDevice Minor: \t %d\nGPU Excluded:\t No\n", bus, address(bus), minor))
	}
}

func (h *host) edit(name, from, to string) {
	h.write(name, strings.ReplaceAll(h.read(name), from, to))
}

func (h *host) amd(node, minor int) {
	h.write(kfdNodes+"/0/gpu_id", "0\n")
	h.write(fmt.Sprint(kfdNodes, "/", node, "/gpu_id"), "53902\n")
	h.write(fmt.Sprint(kfdNodes, "/", node, "/properties"), fmt.Sprint("simd_count 416\ngfx_target_version 90010\ndrm_render_minor ", minor, "\n"))
	h.write(fmt.Sprint("dev/dri/renderD", minor), "")
}

// offers scans again, and checks the ids that are offered.
func (h *host) offers(want string) {
	h.t.Helper()
	h.Inventory = h.rescan(h.root)
	if got := strings.Join(h.Offered(), ","); got != want {
		h.t.Fatalf("it offers %q, want %q: %+v", got, want, h.Inventory)
	}
}

func ids(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func (h *host) denies(run, want string) {
	h.t.Helper()
	if got := fmt.Sprint(h.DeniedDevices(ids(run))); got != want || !h.CanIsolate(ids(run)) {
		h.t.Errorf("a run with GPUs %q is denied %s, want %s", run, got, want)
	}
}

// shows checks a task's first GPU variable, both when it is fenced and when it is not.
func (h *host) shows(task, run, fenced, unfenced string) {
	h.t.Helper()
	for within, want := range map[bool]string{true: fenced, false: unfenced} {
		if _, got, _ := strings.Cut(h.Variables(ids(task), ids(run), within)[0], "="); got != want {
			h.t.Errorf("a task with %q of %q is shown %q, want %q; fenced: %v", task, run, got, want, within)
		}
	}
}
