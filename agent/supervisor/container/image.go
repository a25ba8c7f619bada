package container

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// prepareImage returns the file or folder that the runtime is to run.
func (s *starter) prepareImage() (string, error) {
	if s.Name == "" && !s.Writable {
		return s.findImage()
	}
	dir := filepath.Join(s.StepDir, "container")
	if s.Name != "" {
		dir = filepath.Join(s.RunDir, ".xce-container-"+FolderName(s.Name))
	}
	s.preparing("waiting for another task to prepare the container of %q", cmp.Or(s.Image, s.Name))
	unlock, err := lock(dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	copied, source := filepath.Join(dir, "root"), filepath.Join(dir, "source")
	if exists(copied) {
		return copied, nil
	}
	image, err := os.Readlink(source)
	if err != nil {
		if s.Image == "" {
			return "", fmt.Errorf("the job has no container named %q on this host; give its image too", s.Name)
		}
		if image, err = s.findImage(); err != nil {
			return "", err
		}
		// The container keeps its image, whatever becomes of the host's copy.
		if kept := filepath.Join(dir, "image.sif"); IsRemote(s.Image) && os.Link(image, kept) == nil {
			image = kept
		}
		if err := os.Symlink(image, source); err != nil {
			return "", fmt.Errorf("cannot prepare a container: %w", err)
		}
	}
	if !s.Writable {
		return image, nil
	}
	s.preparing("making a writable copy of the image %q", cmp.Or(s.Image, image))
	// Under another name at first, since this process may be killed halfway.
	if err = s.runRuntime("build", "--force", "--sandbox", copied+".new", image); err == nil {
		err = os.Rename(copied+".new", copied)
	}
	if err != nil {
		return "", fmt.Errorf("cannot make a writable copy of the image %q: %w", cmp.Or(s.Image, image), err)
	}
	return copied, nil
}

// FolderName returns a file name that stands for any text.
func FolderName(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}

func (s *starter) findImage() (string, error) {
	if IsRemote(s.Image) {
		s.preparing("pulling the image %q", s.Image)
		return s.pullOnce()
	}
	s.doing("opening the image %q", s.Image)
	if err := unix.Access(s.Image, unix.R_OK); err != nil {
		return "", fmt.Errorf("cannot open the image %q: %w", s.Image, err)
	}
	return s.Image, nil
}

// lock makes a folder, and waits until no other process works in it.
func lock(dir string) (unlock func(), err error) {
	var file *os.File
	var stat unix.Stat_t
	// If a cleaner of temporary files has removed it, anyone may have taken its name.
	if err = cmp.Or(os.MkdirAll(dir, 0o700), unix.Lstat(dir, &stat)); err == nil && int(stat.Uid) != os.Geteuid() {
		err = fmt.Errorf("%s belongs to another user", dir)
	}
	if err == nil {
		file, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err == nil {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Flock(int(file.Fd()), unix.LOCK_EX)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot prepare a container: %w", err)
	}
	return func() { file.Close() }, nil
}

// recheckAfter is how long a pulled image serves new jobs before the registry is asked whether its tag has moved.
const recheckAfter = time.Minute

// pulled is how the last pull of an image ended.
type pulled struct {
	Job     model.JobID // the latest that it has served
	Ended   time.Time
	Failure string
}

// serves reports whether a task that has waited since a time takes this outcome, and does not pull again.
func (p pulled) serves(job model.JobID, since time.Time) bool {
	if p.Failure != "" { // another job may have other credentials, or more memory
		return job == p.Job && p.Ended.After(since)
	}
	return job <= p.Job || since.Sub(p.Ended) < recheckAfter
}

// pullOnce returns the user's copy of the image on this host.
func (s *starter) pullOnce() (string, error) {
	since := time.Now()
	unlock, err := lock(s.ImageDir)
	if err != nil {
		return "", err
	}
	defer unlock()
	image, record := filepath.Join(s.ImageDir, "image.sif"), filepath.Join(s.ImageDir, "pulled")
	var last pulled
	data, _ := os.ReadFile(record)
	if model.Decoding().Unmarshal(data, &last) != nil || !last.serves(s.Job, since) || last.Failure == "" && !exists(image) {
		last = pulled{}
		if err := s.pull(image); err != nil && exists(image) {
			fmt.Fprintf(os.Stderr, "xce: using this host's copy of %q, since it cannot be pulled again: %v\n", s.Image, err)
		} else if err != nil {
			last.Failure = fmt.Sprintf("cannot pull the image %q: %v", s.Image, err)
		}
		last.Ended = time.Now()
	}
	last.Job = max(last.Job, s.Job)
	if data, err := model.Encoding().Marshal(last); err == nil {
		_ = os.WriteFile(record, data, 0o600) // without it, the next task pulls too
	}
	if last.Failure != "" {
		return "", errors.New(last.Failure)
	}
	return image, nil
}

// pull replaces the image if it has changed. The runtime's cache spares it the layers that it has had before.
func (s *starter) pull(image string) error {
	fresh := filepath.Join(s.StepDir, "pulled.sif")
	if filepath.Dir(s.StepDir) != filepath.Dir(s.ImageDir) { // --scratch-dir has changed
		fresh = image + ".new"
	}
	defer os.Remove(fresh)
	if err := s.runRuntime("pull", "--force", fresh, s.Image); err != nil {
		return err
	}
	old := identify(image)
	if old != nil && bytes.Equal(old, identify(fresh)) {
		return nil // running jobs and new ones go on sharing one file
	}
	if err := os.Rename(fresh, image); err != nil || old == nil {
		return err
	}
	return filepath.WalkDir(s.cacheDir(), func(path string, _ fs.DirEntry, _ error) error {
		if bytes.Equal(old, identify(path)) {
			_ = os.Remove(path) // it only takes up room
		}
		return nil
	})
}

func (p *Plan) cacheDir() string { return filepath.Join(p.ImageDir, "cache") }

// identify returns the start of a SIF file, which holds a random id, or nil.
func identify(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	header := make([]byte, 4096)
	if _, err := io.ReadFull(file, header); err != nil {
		return nil
	}
	return header
}

func (s *starter) runRuntime(args ...string) error {
	cmd := exec.Command(s.Runtime, args...)
	cmd.Env = s.runtimeEnv(true)
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); exited && cmd.ProcessState.Exited() {
		return errors.New(cmp.Or(runtimeError(string(output)), err.Error()))
	} else if err != nil {
		return fmt.Errorf("the container runtime %q: %w", s.Runtime, cause(err))
	}
	return nil
}
