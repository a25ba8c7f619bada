package spawn

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
)

const (
	shell       = "/bin/sh"
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
)

// findProgram looks a command up as a shell would, in the task's own PATH.
func (s *spawner) findProgram(args, env []string) (string, error) {
	if len(args) == 0 {
		return "", jobFault(fs.ErrInvalid, "there is no command")
	}
	name := args[0]
	if strings.Contains(name, "/") {
		if err := s.runnable(name); err != nil {
			return "", commandFault(err, "cannot run %q", name)
		}
		return name, nil
	}
	var refusal error = &Failure{Detail: fmt.Sprintf("cannot run %q: command not found in PATH", name), Errno: int(unix.ENOENT), Command: true}
	for dir := range strings.SplitSeq(searchPath(env), ":") {
		program := cmp.Or(dir, ".") + "/" + name
		err := s.runnable(program)
		if _, waits := errors.AsType[*retry](err); err == nil || waits { // a later folder may have another program of that name
			return program, err
		}
		if errors.Is(err, errNotExecutable) {
			refusal = commandFault(err, "cannot run %q", program)
		}
	}
	return "", refusal
}

func searchPath(env []string) string {
	if i := environ.Index(env, "PATH"); i >= 0 {
		return env[i][len("PATH="):]
	}
	return defaultPath
}

var errNotExecutable = errors.New("permission denied: it is not an executable file")

// maxInterpreters is as deep as the kernel follows #! lines, with one more for a loader.
const maxInterpreters = 6

// runnable checks a program, and reads its start and that of each file that exec would
// go on to. So a dead file server hangs this call, which can be cancelled, and is named.
func (s *spawner) runnable(program string) error {
	if _, err := s.reach(searching, program); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Stat(program, &stat); err != nil {
		return err
	}
	if !isType(&stat, unix.S_IFREG) {
		return unix.EACCES
	}
	if unix.Access(program, unix.X_OK) != nil {
		return errNotExecutable
	}
	for range maxInterpreters {
		next, err := readNextProgram(program)
		if errors.Is(err, unix.EWOULDBLOCK) {
			return &retry{On: s.page.access().String() + ", which is under a lease"}
		}
		if program = next; program == "" {
			break
		}
		if _, err := s.reach(loading, program); err != nil {
			return err
		}
		if unix.Stat(program, &stat) != nil || !isType(&stat, unix.S_IFREG) {
			break // exec will say so
		}
	}
	return nil
}

func readNextProgram(program string) (string, error) {
	fd, err := unix.Open(program, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	return nextProgram(piecesOf(fd)), nil
}

const pieceSize = 4096

// piecesOf returns a function that reads what it can of a file from an offset.
func piecesOf(fd int) func(offset uint64) []byte {
	return func(offset uint64) []byte {
		piece := make([]byte, pieceSize)
		n, _ := unix.Pread(fd, piece, int64(offset))
		return piece[:max(n, 0)]
	}
}

// nextProgram returns the interpreter or the loader that a program names, or "". Read returns a piece of it.
func nextProgram(read func(offset uint64) []byte) string {
	head := read(0)
	if bytes.HasPrefix(head, []byte("#!")) {
		return Interpreter(string(head))[0]
	}
	// The offsets are those of 64-bit, little-endian ELF.
	const headerSize, entrySize, ptInterp = 64, 56, 3
	if len(head) < headerSize || !bytes.HasPrefix(head, []byte("\x7fELF\x02\x01")) {
		return ""
	}
	from := func(offset uint64) []byte {
		if offset < uint64(len(head))/2 { // as it is unless the program has been patched
			return head[offset:]
		}
		return read(offset)
	}
	le := binary.LittleEndian
	entries := from(le.Uint64(head[32:]))
	for count := le.Uint16(head[56:]); count > 0 && len(entries) >= entrySize; count, entries = count-1, entries[entrySize:] {
		if le.Uint32(entries) == ptInterp {
			name, _, _ := bytes.Cut(from(le.Uint64(entries[8:])), []byte{0})
			return string(name)
		}
	}
	return ""
}

// Interpreter reads a #! line as the kernel does: a program, and at most one
// argument. Starting that program directly works on a noexec file system too.
func Interpreter(text string) []string {
	line, _, _ := strings.Cut(text, "\n")
	line, found := strings.CutPrefix(line, "#!")
	line = strings.Trim(line, " \t")
	if !found || line == "" {
		return []string{shell}
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimLeft(line[end:], " \t")}
	}
	return []string{line}
}
