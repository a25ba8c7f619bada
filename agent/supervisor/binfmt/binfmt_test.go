package binfmt

import (
	"encoding/binary"
	"strings"
	"testing"
)

func nextIn(program []byte) string {
	return nextProgram(func(offset uint64) []byte {
		rest := program[min(offset, uint64(len(program))):]
		return rest[:min(len(rest), chunkSize)]
	})
}

// elf returns a header, one PT_INTERP entry, and the loader's name at an offset.
func elf(offset int) []byte {
	program := make([]byte, offset)
	copy(program, "\x7fELF\x02\x01")
	program[32], program[56], program[64] = 64, 1, 3
	binary.LittleEndian.PutUint64(program[72:], uint64(offset))
	return append(program, "/lib/ld.so\x00"...)
}

func FuzzNextProgram(f *testing.F) {
	for _, seed := range []string{"echo", "#!", "#! /bin/sh -e \necho", "#!/usr/bin/env\t-S a  b", string(elf(120))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if next := nextIn([]byte(text)); next != "/bin/sh" && !strings.Contains(text, next) {
			t.Errorf("%q is not in the program", next)
		}
		words := Interpreter(text)
		if again := Interpreter("#!" + strings.Join(words, " ")); len(words) > 2 || words[0] == "" || strings.Join(again, "\n") != strings.Join(words, "\n") {
			t.Errorf("%q, and from those %q", words, again)
		}
	})
}

func TestTheLoaderIsFound(t *testing.T) {
	for _, offset := range []int{120, chunkSize - 4, 1 << 20} {
		if got := nextIn(elf(offset)); got != "/lib/ld.so" {
			t.Errorf("at %d: got %q", offset, got)
		}
	}
}
