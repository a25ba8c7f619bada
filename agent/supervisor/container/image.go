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
	"xce/node/fsutil"
)

// prepareImage returns the file or directory that the runtime is to run.
func (s *starter) prepareImage() (string, error) {
	if s.Name == "" && !s.Writable {
		return s.findImage()
	}
	dir := filepath.Join(s.StepDir, "container")
	if s.Name != "" {
		dir = filepath.Join(s.RunDir, ".xce-container-"+hashedName(s.Name))
	}
	s.reportPreparing("waiting for another task to prepare the container of %q", cmp.Or(s.Image, s.Name))
	unlock, err := lockDir(dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	writableCopy, imageLink := filepath.Join(dir, "root"), filepath.Join(dir, "source")
	if exists(writableCopy) {
		return writableCopy, nil
	}
	image, err := os.Readlink(imageLink)
	if err != nil {
		if s.Image == "" {
			return "", fmt.Errorf("the job has no container named %q on this host; give its image too", s.Name)
		}
		if image, err = s.findImage(); err != nil {
			return "", err
		}
		// Hard-link the image, so that the container keeps it even if a later pull replaces the host's copy.
		if kept := filepath.Join(dir, "image.sif"); IsRemote(s.Image) && os.Link(image, kept) == nil {
			image = kept
		}
		if err := os.Symlink(image, imageLink); err != nil {
			return "", fmt.Errorf("cannot prepare a container: %w", err)
		}
	}
	if !s.Writable {
		return image, nil
	}
	s.reportPreparing("making a writable copy of the image %q", cmp.Or(s.Image, image))
	// Build under a temporary name, since this process may be killed halfway.
	if err = s.runRuntime("build", "--force", "--sandbox", writableCopy+".new", image); err == nil {
		err = os.Rename(writableCopy+".new", writableCopy)
	}
	if err != nil {
		return "", fmt.Errorf("cannot make a writable copy of the image %q: %w", cmp.Or(s.Image, image), err)
	}
	return writableCopy, nil
}

// hashedName returns a file name for any text: its hash.
func hashedName(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}

func (s *starter) findImage() (string, error) {
	if IsRemote(s.Image) {
		s.reportPreparing("pulling the image %q", s.Image)
		return s.pullOnce()
	}
	s.reportDoing("opening the image %q", s.Image)
	if err := unix.Access(s.Image, unix.R_OK); err != nil {
		return "", fmt.Errorf("cannot open the image %q: %w", s.Image, err)
	}
	return s.Image, nil
}

// lockDir makes a directory, and takes an exclusive lock on it.
func lockDir(dir string) (unlock func(), err error) {
	var file *os.File
	var stat unix.Stat_t
	// If a cleaner of temporary files has removed the directory, another user may have taken its name.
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

// recheckAfter is how long new jobs use a pulled image before the registry is asked whether its tag has changed.
const recheckAfter = time.Minute

// pullResult is the result of the last pull of an image.
type pullResult struct {
	Job     model.JobID // the newest job that has used this result
	Ended   time.Time
	Failure string
}

// reusable reports whether a task that began waiting at since can use this result without pulling again.
func (p pullResult) reusable(job model.JobID, since time.Time) bool {
	if p.Failure != "" { // a failure holds for one job only: another may have other credentials, or more memory
		return job == p.Job && p.Ended.After(since)
	}
	return job <= p.Job || since.Sub(p.Ended) < recheckAfter
}

// pullOnce returns the user's copy of the image on this host. It pulls the image unless another task has just done so.
func (s *starter) pullOnce() (string, error) {
	since := time.Now()
	unlock, err := lockDir(s.ImageDir)
	if err != nil {
		return "", err
	}
	defer unlock()
	image, resultFile := filepath.Join(s.ImageDir, "image.sif"), filepath.Join(s.ImageDir, "pulled")
	var last pullResult
	data, _ := os.ReadFile(resultFile)
	if model.Decoding().Unmarshal(data, &last) != nil || !last.reusable(s.Job, since) || last.Failure == "" && !exists(image) {
		last = pullResult{}
		if err := s.pull(image); err != nil && exists(image) {
			fmt.Fprintf(os.Stderr, "xce: using this host's copy of %q, since it cannot be pulled again: %v\n", s.Image, err)
		} else if err != nil {
			last.Failure = fmt.Sprintf("cannot pull the image %q: %v", s.Image, err)
		}
		last.Ended = time.Now()
	}
	last.Job = max(last.Job, s.Job)
	if data, err := model.Encoding().Marshal(last); err == nil {
		_ = os.WriteFile(resultFile, data, 0o600) // if this fails, the next task pulls again
	}
	if last.Failure != "" {
		return "", errors.New(last.Failure)
	}
	return image, nil
}

// pull replaces the image if it has changed. The runtime's cache holds the layers that it has downloaded before.
func (s *starter) pull(image string) error {
	pulled := filepath.Join(s.StepDir, "pulled.sif")
	if filepath.Dir(s.StepDir) != filepath.Dir(s.ImageDir) { // --scratch-dir has changed, so a rename might cross file systems
		pulled = image + ".new"
	}
	defer os.Remove(pulled)
	if err := s.runRuntime("pull", "--force", pulled, s.Image); err != nil {
		return err
	}
	oldHeader := sifHeader(image)
	if oldHeader != nil && bytes.Equal(oldHeader, sifHeader(pulled)) {
		return nil // running jobs and new ones go on sharing one file
	}
	if err := os.Rename(pulled, image); err != nil || oldHeader == nil {
		return err
	}
	// Remove the old image from the runtime's cache.
	return filepath.WalkDir(s.cacheDir(), func(path string, _ fs.DirEntry, _ error) error {
		if bytes.Equal(oldHeader, sifHeader(path)) {
			_ = os.Remove(path) // a failure only wastes space
		}
		return nil
	})
}

func (p *Plan) cacheDir() string { return filepath.Join(p.ImageDir, "cache") }

// sifHeader returns the start of a SIF file, which holds a random id and so identifies the image. It returns nil on
// error.
func sifHeader(path string) []byte {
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
		return fmt.Errorf("the container runtime %q: %w", s.Runtime, fsutil.Errno(err))
	}
	return nil
}
