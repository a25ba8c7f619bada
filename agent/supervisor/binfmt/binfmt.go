// Package binfmt reads programs as the kernel and ld.so do, to find the interpreter, loader and libraries that each needs.
// It runs nothing.
package binfmt

import (
	"bytes"
	"strings"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
)

// Shell runs a script that has no #! line.
const Shell = "/bin/sh"

// SearchPath returns the PATH in env, or a default if there is none.
func SearchPath(env []string) string {
	if environ.Index(env, "PATH") < 0 {
		return "/usr/local/bin:/usr/bin:/bin"
	}
	return environ.Get(env, "PATH")
}

// IsRegular reports whether a path names a regular file.
func IsRegular(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG
}

const chunkSize = 4096

// readFunc returns up to chunkSize bytes of a file, from an offset.
type readFunc func(offset uint64) []byte

// parseFile opens a file without blocking on a file lease (F_SETLEASE), and calls parse to read it.
func parseFile(path string, parse func(readFunc)) error {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	parse(func(offset uint64) []byte {
		chunk := make([]byte, chunkSize)
		n, _ := unix.Pread(fd, chunk, int64(offset))
		return chunk[:max(n, 0)]
	})
	return nil
}

// NextProgram returns the #! interpreter or the ELF loader that a program names, or "".
func NextProgram(program string) (next string, err error) {
	err = parseFile(program, func(read readFunc) { next = nextProgram(read) })
	return next, err
}

func nextProgram(read readFunc) string {
	head := read(0)
	if bytes.HasPrefix(head, []byte("#!")) {
		return Interpreter(string(head))[0]
	}
	readCached := func(offset uint64) []byte {
		if offset < uint64(len(head))/2 { // head has it, which saves a read; a patched program may have it further on
			return head[offset:]
		}
		return read(offset)
	}
	for _, s := range segments(head, readCached) {
		if s.kind == ptInterp {
			return cString(readCached(s.offset))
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
		return []string{Shell}
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimLeft(line[end:], " \t")}
	}
	return []string{line}
}
