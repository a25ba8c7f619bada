//go:build full

package container

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

func TestMain(m *testing.M) { rig.MainInOwnNetwork(m) }

const tools = "/var/cache/xce-tests/apptainer/bin/"

// The runtime serves only users who have an account. These two have one everywhere.
const user, otherUser = 65534, 1

// site is a cluster with images. Its commands run as user.
type site struct {
	rig.Client
	*rig.Cluster
	t       *testing.T
	c1      *rig.Node
	scratch string
	folder  string // an image of busybox
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{Cluster: rig.New(t), t: t}
	s.c1 = s.Controller("c1")
	s.scratch, s.folder = s.Dir+"/scratch", s.Dir+"/image"
	s.c1.Must("slurm", "install", s.Dir+"/slurm")
	s.Client = s.c1.WithUser(user).WithEnv("PATH=" + s.Dir + "/slurm:/usr/bin:/bin")
	s.tool("sh", "-ec", `mkdir -p "$0/bin" "$0/etc" "$0/tmp" "$0/proc" "$0/sys" "$0/dev"; cd "$0"
		cp /bin/busybox bin; for name in $(busybox --list); do [ -e bin/$name ] || ln -s busybox bin/$name; done
		echo inside >marker; chmod -R a+rX .`, s.folder)
	return s
}

// host starts a worker in a mount namespace whose own /dev/fuse has a mode, since machines differ in that.
func (s *site) host(name, fuseMode string, flags ...string) *rig.Node {
	dev := s.Dir + "/dev-" + name
	script := "mkdir -p " + dev + " && mount -t tmpfs xce-rig " + dev + " && mknod -m " + fuseMode + " " + dev + "/fuse c 10 229" +
		" && mount --bind " + dev + "/fuse /dev/fuse"
	return s.Add(rig.Spec{
		Name: name, Worker: true, Prefix: rig.PrivateMounts(script),
		Flags: append([]string{"--container-runtime", tools + "apptainer", "--scratch-dir", s.scratch}, flags...),
	})
}

func (s *site) tool(args ...string) {
	s.t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = []string{"PATH=" + tools + ":/usr/bin:/bin", "HOME=" + s.Dir, "APPTAINER_CONFIGDIR=" + s.Dir + "/config", "APPTAINER_DISABLE_CACHE=1"}
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%q: %v: %s", args, err, output)
	}
}

// squash makes a squashfs file of the folder.
func (s *site) squash(name string) string {
	path := filepath.Join(s.Dir, name)
	s.tool(tools+"mksquashfs", s.folder, path, "-quiet", "-all-root")
	return path
}

func (s *site) write(path, text string) {
	s.t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.t.Fatal(err)
	}
	rig.WriteProgram(s.t, path, []byte(text))
}

// read returns a file in the jobs' directory, or "".
func (s *site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.Work, name))
	return strings.TrimSpace(string(text))
}

// slurm runs one of Slurm's commands.
func (s *site) slurm(args ...string) rig.Result {
	return s.WithShell(`shift; exec "$@"`).Run(args...)
}

func (s *site) want(got rig.Result, stdout string) {
	s.t.Helper()
	if got.Status != 0 || strings.TrimSpace(got.Stdout) != stdout || strings.Contains(got.Stderr, "WARNING") {
		s.t.Errorf("want %q, got %v", stdout, got)
	}
}

func (s *site) wantDone(id string) {
	s.t.Helper()
	if job := s.AwaitEnd(id); job.State != model.Done {
		s.t.Fatalf("job %s is %v (%s %s), and wrote: %s", id, job.State, job.Reason, job.Detail, s.read("xce-"+id+".out"))
	}
}

func (s *site) awaitStuck(id, on string) {
	s.t.Helper()
	rig.Eventually(s.t, "job "+id+" to be stuck "+on, func() bool { return strings.Contains(s.Job(id).Stuck, on) })
}

// processes returns the command lines of those that have a variable with a path in the scratch folder, as all of a task's do.
func (s *site) processes() (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		line, _ := os.ReadFile(filepath.Dir(file) + "/cmdline")
		if env, _ := os.ReadFile(file); strings.Contains(string(env), "="+s.scratch) || strings.Contains(string(line), "squashfuse") && s.mountsIn(filepath.Dir(file)) {
			found = append(found, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return found
}

func (s *site) mountsIn(proc string) bool {
	mounts, _ := os.ReadFile(proc + "/mounts")
	return strings.Contains(string(mounts), s.Dir)
}

// wantNothingLeft follows the end of all jobs. So many pulled images may stay.
func (s *site) wantNothingLeft(images int) {
	s.t.Helper()
	if left := s.processes(); len(left) > 0 {
		s.t.Errorf("processes are left: %q", left)
	}
	rig.Eventually(s.t, "the jobs' folders to be removed", func() bool {
		entries, _ := os.ReadDir(s.scratch)
		return len(entries) == images
	})
	if workers := s.c1.Workers(); slices.ContainsFunc(workers, func(w api.Worker) bool { return w.State != model.WorkerOK }) {
		s.t.Errorf("a worker is not OK: %+v", workers)
	}
}
