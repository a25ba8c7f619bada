package spawn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"syscall"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// request is what a spawner is to do. It has one of the first four fields.
// A spawner is always the same binary as its pool, so messages have no version.
type request struct {
	Launch *Launch        `cbor:"1,keyasint,omitempty"`
	Read   *read          `cbor:"2,keyasint,omitempty"`
	Empty  string         `cbor:"3,keyasint,omitempty"`
	Append *appendRequest `cbor:"7,keyasint,omitempty"`

	User *protocol.User `cbor:"4,keyasint,omitempty"` // nil for the spawner's own rights
	// Resolve has each path followed name by name, which is slower, but tells its real mount.
	Resolve bool     `cbor:"5,keyasint,omitempty"`
	Avoid   []access `cbor:"6,keyasint,omitempty"` // each has a Path or a Mount
}

type reply struct {
	Failure *Failure `cbor:"1,keyasint,omitempty"`
	Retry   *retry   `cbor:"2,keyasint,omitempty"`
	Data    []byte   `cbor:"3,keyasint,omitempty"`
}

// retry says that a request would have had to wait. Nothing has started.
type retry struct {
	On      string
	Avoided bool // so only the end of a stall can help
}

func (r *retry) Error() string { return r.On }

// Failure is why a request cannot be done.
type Failure struct {
	Detail string
	Errno  int  // 0 if there is none
	Host   bool // it is the host's fault, and not the job's
	// Command says that the program itself is missing or cannot be run.
	Command bool
}

func (f *Failure) Error() string { return f.Detail }

// Unwrap returns the errno.
func (f *Failure) Unwrap() error { return syscall.Errno(f.Errno) }

// jobFault describes an error from something that the job asked for, unless it is a retry.
func jobFault(err error, format string, args ...any) error {
	if _, is := errors.AsType[*retry](err); is {
		return err
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return &Failure{Detail: fmt.Sprintf("%s: %v", fmt.Sprintf(format, args...), err), Errno: int(errno), Host: errno == unix.EMFILE || errno == unix.ENFILE}
}

// commandFault is jobFault for the program itself.
func commandFault(err error, format string, args ...any) error {
	err = jobFault(err, format, args...)
	if failure, is := errors.AsType[*Failure](err); is {
		failure.Command = true
	}
	return err
}

// replyTo takes any error but a Failure or a retry for the host's fault.
func replyTo(err error) (r reply) {
	if r.Retry, _ = errors.AsType[*retry](err); err != nil && r.Retry == nil {
		if r.Failure, _ = errors.AsType[*Failure](err); r.Failure == nil {
			r.Failure = &Failure{Detail: err.Error(), Host: true}
		}
	}
	return r
}

const lengthSize = 4

// frame returns a message as it is sent: its length, and then CBOR.
func frame(message any) []byte {
	body, err := model.Encoding().Marshal(message)
	if err != nil {
		panic(err) // only for a field of a type that CBOR cannot hold
	}
	return append(binary.BigEndian.AppendUint32(make([]byte, 0, lengthSize+len(body)), uint32(len(body))), body...)
}

// unframe reports whether data has come to hold a whole message, and decodes that.
func unframe(data []byte, message any) (bool, error) {
	if len(data) < lengthSize || len(data) < lengthSize+int(binary.BigEndian.Uint32(data)) {
		return false, nil
	}
	return true, model.Decoding().Unmarshal(data[lengthSize:], message)
}

// maxFiles is the most descriptors that come with a message.
const maxFiles = 8

// receive waits for bytes on a blocking socket, and for any descriptors that come with them.
func receive(socket int, buffer []byte) (n int, fds []int, err error) {
	var control [unix.SizeofCmsghdr + 4*maxFiles]byte
	var size int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, size, _, _, err = unix.Recvmsg(socket, buffer, control[:], unix.MSG_CMSG_CLOEXEC)
	}
	if err == nil && n == 0 {
		err = io.EOF
	}
	if err != nil || size == 0 {
		return n, nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err == nil {
		fds, err = unix.ParseUnixRights(&messages[0])
	}
	return n, fds, err
}

// Cause strips an error to its errno, if it has one, for a message that names
// the path in a better way.
func Cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
