package rig

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Hang is a way in which a file server stops answering.
type Hang byte

// The kernel lets a fatal signal end the wait for a request only until the server has read it.
const (
	Killable   Hang = 'k' // the server reads no requests
	Unkillable Hang = 'u' // it reads them, and does not answer
	healthy    Hang = 'h'
)

func (h Hang) String() string {
	return map[Hang]string{Killable: "killable", Unkillable: "unkillable", healthy: "healthy"}[h]
}

// FileServer stands in for NFS: a FUSE mount that can be hung and healed. It takes root.
type FileServer struct {
	Dir    string // the mount
	Export string // the same files, by a path that never hangs

	t      T
	orders io.WriteCloser
	acks   io.Reader
}

// fileServerArg makes a test binary a file server. In the test's own process, a
// fork that waited for the server would stop the garbage collector, and so the server.
const fileServerArg = "serve-files"

// FileServer mounts an empty file server, where every user may write.
func (c *Cluster) FileServer() *FileServer {
	c.t.Helper()
	return c.mountFileServer("user_id=0,group_id=0,allow_other")
}

// PrivateFileServer mounts one that only the user uid may enter, and not even root.
func (c *Cluster) PrivateFileServer(uid int) *FileServer {
	c.t.Helper()
	return c.mountFileServer(fmt.Sprintf("user_id=%d,group_id=%[1]d", uid))
}

func (c *Cluster) mountFileServer(options string) *FileServer {
	c.t.Helper()
	home := c.folder("nfs-")
	s := &FileServer{Dir: filepath.Join(home, "mount"), Export: filepath.Join(home, "export"), t: c.t}
	must(c.t, errors.Join(os.Mkdir(s.Dir, 0o755), os.Mkdir(s.Export, 0o777), os.Chmod(s.Export, 0o777)))

	// It gets no signal when the test dies, but the end of its input, and so can unmount.
	cmd := exec.Command("/proc/self/exe", fileServerArg, s.Export, s.Dir, options)
	cmd.SysProcAttr, cmd.Stderr = &syscall.SysProcAttr{Setpgid: true}, os.Stderr
	var err error
	s.orders, err = cmd.StdinPipe()
	must(c.t, err)
	s.acks, err = cmd.StdoutPipe()
	must(c.t, err)
	must(c.t, cmd.Start())
	c.afterClose(func() {
		s.orders.Close()
		must(c.t, cmd.Wait())
	})
	c.t.Cleanup(s.Heal)
	s.Heal()
	return s
}

// Hang stops the server from answering. It must not be hung already.
func (s *FileServer) Hang(how Hang) {
	s.t.Helper()
	_, err := s.orders.Write([]byte{byte(how)})
	if err == nil {
		_, err = s.acks.Read(make([]byte, 1))
	}
	if err != nil {
		s.t.Fatalf("the file server at %s is gone: %v", s.Dir, err)
	}
}

// Heal has the server answer again, starting with the requests that wait.
func (s *FileServer) Heal() {
	s.t.Helper()
	s.Hang(healthy)
}

// serveFiles is the server's process. It acknowledges each order on its input, until that ends.
func serveFiles(export, dir, options string) error {
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("opening /dev/fuse: %w", err)
	}
	if err := unix.Mount("xce-rig", dir, "fuse", 0, "rootmode=40000,fd="+strconv.Itoa(device)+","+options); err != nil {
		return fmt.Errorf("mounting %s: %w", dir, err)
	}
	defer func() { _ = unix.Unmount(dir, unix.MNT_DETACH) }() // or removing the folder fails, and says so
	unix.Umask(0)

	files, state, buffer := fuseExport{paths: []string{export}}, healthy, make([]byte, 2*fuseMaxWrite)
	var waiting [][]byte
	for {
		inputs := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}, {Fd: int32(device), Events: unix.POLLIN}}
		if state == Killable {
			inputs = inputs[:1]
		}
		if _, err := unix.Poll(inputs, -1); err != nil {
			continue // a signal
		}
		if inputs[0].Revents != 0 {
			if n, _ := os.Stdin.Read(buffer[:1]); n == 0 {
				return nil
			}
			state = Hang(buffer[0])
			if _, err := os.Stdout.Write(buffer[:1]); err != nil {
				return err
			}
		} else if n, err := unix.Read(device, buffer); err == nil {
			waiting = append(waiting, append([]byte(nil), buffer[:n]...))
		} else if errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("%s was unmounted", dir)
		}
		for ; state == healthy && len(waiting) > 0; waiting = waiting[1:] {
			if reply := files.answer(waiting[0]); reply != nil {
				_, _ = unix.Write(device, reply) // fails if the caller has given up
			}
		}
	}
}
