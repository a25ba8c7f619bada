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

// request is an operation for a spawner. Exactly one of the first four fields is set. A spawner is always the same
// binary as its pool, so messages have no version.
type request struct {
	Launch *Launch        `cbor:"1,keyasint,omitempty"`
	Read   *readRequest   `cbor:"2,keyasint,omitempty"`
	Empty  string         `cbor:"3,keyasint,omitempty"` // a directory to empty
	Append *appendRequest `cbor:"7,keyasint,omitempty"`

	User *protocol.User `cbor:"4,keyasint,omitempty"` // nil to keep the spawner's own ids
	// Resolve has the spawner resolve each path one component at a time. That is slower, but finds the mount that the
	// path is on.
	Resolve bool     `cbor:"5,keyasint,omitempty"`
	Avoid   []access `cbor:"6,keyasint,omitempty"` // the paths and mounts on which other spawners have stalled
}

type reply struct {
	Failure *Failure `cbor:"1,keyasint,omitempty"`
	Retry   *retry   `cbor:"2,keyasint,omitempty"`
	Data    []byte   `cbor:"3,keyasint,omitempty"`
}

// retry is the error of a request that would have had to wait. Nothing has started, and the pool tries again later.
type retry struct {
	On      string // what it would have waited for
	Avoided bool   // it would wait behind stalled spawners, so there is no point in retrying until a stall ends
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

// jobFault wraps an error that the job's request caused in a Failure. A retry is returned unchanged.
func jobFault(err error, format string, args ...any) error {
	if _, is := errors.AsType[*retry](err); is {
		return err
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return &Failure{Detail: fmt.Sprintf("%s: %v", fmt.Sprintf(format, args...), err), Errno: int(errno), Host: errno == unix.EMFILE || errno == unix.ENFILE}
}

// commandFault is jobFault for a program that cannot be run.
func commandFault(err error, format string, args ...any) error {
	err = jobFault(err, format, args...)
	if failure, is := errors.AsType[*Failure](err); is {
		failure.Command = true
	}
	return err
}

// replyTo turns an error into a reply. Any error other than a Failure or a retry counts as the host's fault.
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

// unframe reports whether data holds a complete message, and if so decodes it.
func unframe(data []byte, message any) (bool, error) {
	if len(data) < lengthSize || len(data) < lengthSize+int(binary.BigEndian.Uint32(data)) {
		return false, nil
	}
	return true, model.Decoding().Unmarshal(data[lengthSize:], message)
}

// maxDescriptors is the most descriptors that come with a message.
const maxDescriptors = 8

// Receive waits for bytes on a blocking socket, and for any descriptors that come with them.
func Receive(socket int, buffer []byte) (n int, fds []int, err error) {
	var control [unix.SizeofCmsghdr + 4*maxDescriptors]byte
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
