package rig

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// WriteProgram writes an executable file.
func WriteProgram(t T, path string, content []byte) {
	t.Helper()
	// A child that was forked meanwhile would hold the file open, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(path, content, 0o755))
	must(t, os.Chmod(path, 0o755))
}

// LinkedProgram writes at path a copy of true, whose ELF loader is the file "loader" on the server.
func (s *FileServer) LinkedProgram(path string) {
	s.t.Helper()
	original, err := exec.LookPath("true")
	must(s.t, err)
	image, err := os.ReadFile(original)
	must(s.t, err)
	file, err := elf.NewFile(bytes.NewReader(image))
	must(s.t, err)
	var header elf.Header64
	_, err = binary.Decode(image, file.ByteOrder, &header)
	must(s.t, err)
	for i, segment := range file.Progs {
		if segment.Type != elf.PT_INTERP || file.Class != elf.ELFCLASS64 {
			continue
		}
		name, err := io.ReadAll(segment.Open())
		must(s.t, err)
		loader, err := os.ReadFile(string(bytes.TrimRight(name, "\x00")))
		must(s.t, err)
		WriteProgram(s.t, s.Export+"/loader", loader)

		// The kernel reads the loader's name by its offset and size in the file, so it can go at the end.
		name = []byte(s.Dir + "/loader\x00")
		entry := image[int(header.Phoff)+i*int(header.Phentsize):]
		file.ByteOrder.PutUint64(entry[8:], uint64(len(image)))
		file.ByteOrder.PutUint64(entry[32:], uint64(len(name)))
		WriteProgram(s.t, path, append(image, name...))
		return
	}
	s.t.Fatalf("%s is not a 64-bit program with a loader", original)
}
