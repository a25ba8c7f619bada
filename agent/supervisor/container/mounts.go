package container

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"xce/agent/environ"
	"xce/fsm/model"
	"xce/node/fsutil"
)

// commandsDir is the directory in a container that holds xce, and Slurm's commands if the job's PATH has them.
const commandsDir = "/.xce/bin"

// findMounts returns the job's mounts, plus those that every task needs.
func (s *starter) findMounts() ([]model.Mount, error) {
	for _, mount := range s.Mounts {
		s.reportDoing("looking at the mount source %q", mount.Source)
		if _, err := os.Stat(mount.Source); err != nil {
			return nil, fmt.Errorf("cannot mount %q in the container: %w", mount.Source, fsutil.Errno(err))
		}
	}
	s.reportDoing("looking for xce's commands in PATH")
	program, _ := os.Executable() // if the binary has been removed, the container has no xce command
	needed := append([]string{s.Dir, environ.Get(s.Env, "TMPDIR"), program}, s.Folders...)
	// Mount the socket's directory if possible, since each start of the agent makes a new socket file.
	if socket := environ.Get(s.Env, "XCE_ADDR"); isSystemDir(filepath.Dir(socket)) {
		needed = append(needed, socket)
	} else {
		needed = append(needed, filepath.Dir(socket))
	}
	needed = slices.DeleteFunc(needed, func(path string) bool { return !filepath.IsAbs(path) || !exists(path) })
	commands, err := s.linkCommands(program)
	return arrangeMounts(append(slices.Clone(s.Mounts), commands), needed), err
}

// arrangeMounts adds a mount for each needed path, at the same path inside the container, unless that would hide the
// image's system directories or override another mount. Parents are sorted before the mounts beneath them.
func arrangeMounts(mounts []model.Mount, needed []string) []model.Mount {
	for _, path := range needed {
		path = filepath.Clean(path)
		covered := slices.ContainsFunc(mounts, func(m model.Mount) bool { return strings.HasPrefix(path+"/", filepath.Clean(m.Target)+"/") })
		if !covered && !isSystemDir(path) {
			mounts = append(mounts, model.Mount{Source: path, Target: path})
		}
	}
	slices.SortStableFunc(mounts, func(a, b model.Mount) int {
		return cmp.Compare(strings.Count(filepath.Clean(a.Target), "/"), strings.Count(filepath.Clean(b.Target), "/"))
	})
	return mounts
}

func isSystemDir(path string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(path, "/usr"), "/local")
	return slices.Contains([]string{"", "/", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/var", "/run", "/dev", "/proc", "/sys"}, name) && path != "/local"
}

// linkCommands fills a directory with links to xce, and returns its mount on commandsDir. Other tasks of the step may
// be filling it at the same time.
func (s *starter) linkCommands(program string) (model.Mount, error) {
	dir := filepath.Join(s.StepDir, "bin")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return model.Mount{}, fmt.Errorf("cannot prepare a container: %w", err)
	}
	for _, name := range append(linkNames(program, environ.Get(s.Env, "PATH")), "xce") {
		if err := os.Symlink(program, filepath.Join(dir, name)); err != nil && !os.IsExist(err) {
			return model.Mount{}, fmt.Errorf("cannot prepare a container: %w", err)
		}
	}
	return model.Mount{Source: dir, Target: commandsDir}, nil
}

// linkNames finds the first directory in path whose srun is a link to program, and returns the names of all such links
// there.
func linkNames(program, path string) (names []string) {
	programInfo, err := os.Stat(program)
	linksToProgram := func(dir, name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return err == nil && os.SameFile(info, programInfo)
	}
	for _, dir := range filepath.SplitList(path) {
		if err != nil || !linksToProgram(dir, "srun") {
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if linksToProgram(dir, entry.Name()) {
				names = append(names, entry.Name())
			}
		}
		break
	}
	return names
}

// makeMountPoints creates the mount points in a writable image, which the runtime does only for read-only ones. It
// ignores errors: the runtime reports any mount point that is missing.
func makeMountPoints(image string, mounts []model.Mount, env []string) {
	root, err := os.OpenRoot(image)
	if err != nil {
		return
	}
	defer root.Close()
	account, _ := exec.Command("/usr/bin/getent", "passwd", strconv.Itoa(os.Geteuid())).Output()
	if fields := strings.Split(string(account), ":"); len(fields) > 5 { // the runtime mounts the account's home even if that does not exist
		_ = root.MkdirAll("."+filepath.Clean(fields[5]), 0o755)
	}
	mounts = slices.Clone(mounts)
	for _, path := range [...]string{environ.Get(env, "HOME"), "/root", "/tmp", "/var/tmp", "/etc/hosts", "/etc/resolv.conf", "/usr/bin/nvidia-smi"} {
		mounts = append(mounts, model.Mount{Source: path, Target: path})
	}
	for _, mount := range mounts {
		target := "." + filepath.Clean(mount.Target)
		if info, err := os.Stat(mount.Source); err == nil && info.IsDir() {
			_ = root.MkdirAll(target, 0o755)
		} else if err == nil && root.MkdirAll(filepath.Dir(target), 0o755) == nil {
			if file, err := root.OpenFile(target, os.O_CREATE|os.O_EXCL, 0o644); err == nil {
				file.Close()
			}
		}
	}
}
