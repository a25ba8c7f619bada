package container

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// Plan says how to start a command in a container. Every process that reads it is the same binary, so it has no version.
type Plan struct {
	model.Container
	Runtime  string // the path of apptainer or singularity
	Job      model.JobID
	Program  string   // the job's own program; Open MPI's helper may come before it in Args
	Dir      string   // the job's working directory
	Folders  []string // directories to mount that hold the task's files, such as its script
	Terminal bool
	Umask    uint32
	Ulimits  []model.Ulimit // for the command, and not for the runtime

	// The user's directories on this host:
	StepDir  string // lasts while the step has tasks here
	RunDir   string // lasts while the job is here; set only if the container has a name
	ImageDir string // holds the pulled image; set only if one may be needed

	// The task's first process fills in the rest:
	Args, Env []string
	Namespace string   // the user namespace outside the container
	Self      []string // the command that runs xce inside the container
	FDSocket  int      // a socket from which to receive the standard streams and the link
	Inherited []int    // descriptors that were passed through the runtime; the command must not get them
}

// IsRemote reports whether an image has to be pulled, and is not a path.
func IsRemote(image string) bool { return image != "" && image[0] != '/' }

// Report is what a starting container tells the supervisor.
type Report struct {
	Doing string // as in `pulling the image "docker://alpine"`
	// PreparesImage says that Doing is a pull or a copy, which may take long without being stuck.
	PreparesImage bool

	Failure string
	Errno   int
	Command bool // Failure is about a program that is missing or cannot be run
	// Ready says that the sender is about to exec the command. It waits for Link.Proceed.
	Ready bool
}

const maxReport = 16 << 10

// reporter is the descriptor of the task's end of a Link.
type reporter int

func (r reporter) send(report Report) {
	report.Doing, report.Failure = fmt.Sprintf("%.1000s", report.Doing), fmt.Sprintf("%.1000s", report.Failure)
	data, err := model.Encoding().Marshal(report)
	if err != nil {
		panic(err) // only for a field of a type that CBOR cannot hold
	}
	_ = unix.Sendmsg(int(r), data, nil, nil, unix.MSG_NOSIGNAL) // if the supervisor has died, this process is about to be killed
}

func (r reporter) reportDoing(format string, args ...any) {
	r.send(Report{Doing: fmt.Sprintf(format, args...)})
}

func (r reporter) reportPreparing(format string, args ...any) {
	r.send(Report{Doing: fmt.Sprintf(format, args...), PreparesImage: true})
}

func (r reporter) fail(err error) {
	errno, _ := errors.AsType[syscall.Errno](err)
	_, command := errors.AsType[commandError](err)
	r.send(Report{Failure: err.Error(), Errno: int(errno), Command: command})
}

// commandError says that a program is missing or cannot be run.
type commandError struct{ error }

func (e commandError) Unwrap() error { return e.error }

func commandErrorf(format string, args ...any) error {
	return commandError{fmt.Errorf(format, args...)}
}

// save writes the plan to a memfd, and returns its descriptor.
func (p *Plan) save() (int, error) {
	data, err := model.Encoding().Marshal(p)
	if err != nil {
		return -1, err
	}
	fd, err := unix.MemfdCreate("xce-container", unix.MFD_CLOEXEC)
	if err != nil {
		return -1, err
	}
	for len(data) > 0 {
		n, err := unix.Write(fd, data)
		if err != nil {
			unix.Close(fd)
			return -1, err
		}
		data = data[n:]
	}
	return fd, nil
}

func loadPlan(fd int) (*Plan, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, err
	}
	data, plan := make([]byte, stat.Size), new(Plan)
	if _, err := unix.Pread(fd, data, 0); err != nil {
		return nil, err
	}
	return plan, model.Decoding().Unmarshal(data, plan)
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
}

func sendFiles(socket int, fds ...int) error {
	return unix.Sendmsg(socket, []byte{0}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
}

func receiveFiles(socket, count int) ([]int, error) {
	_, fds, err := spawn.Receive(socket, make([]byte, 1))
	if err == nil && len(fds) != count {
		err = io.ErrUnexpectedEOF
	}
	return fds, err
}

// runtimeError extracts the cause of a failure from a runtime's output.
func runtimeError(output string) string {
	output = strings.TrimSpace(output)
	start := strings.LastIndexByte(output, '\n') + 1
	for _, label := range [...]string{"ERROR  :", "FATAL:"} {
		if at := strings.LastIndex(output, label); at >= 0 {
			start = at + len(label)
		}
	}
	words := strings.FieldsFunc(strings.ReplaceAll(output[start:], "\x1b[0m", ""), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	})
	return fmt.Sprintf("%.600s", strings.ToValidUTF8(strings.Join(words, " "), "?"))
}
