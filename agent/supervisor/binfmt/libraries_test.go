package binfmt

import (
	"os"
	"slices"
	"testing"
)

func TestLibrariesAreFoundAsTheLoaderFindsThem(t *testing.T) {
	l := &linker{beforeAccess: func(string) error { return nil }}
	shell, _ := l.open("/bin/sh")
	if !slices.Contains(shell.needed, "libc.so.6") {
		t.Fatalf("/bin/sh needs %q", shell.needed)
	}
	system, _ := l.find("libc.so.6", shell)
	dir := t.TempDir()
	if err := os.Symlink(system, dir+"/libc.so.6"); err != nil {
		t.Fatal(err)
	}
	l.env = []string{"LD_LIBRARY_PATH=/none:" + dir}
	if found, _ := l.find("libc.so.6", shell); found != dir+"/libc.so.6" {
		t.Errorf("with %q, it is %q", l.env, found)
	}
}

func FuzzParseDynamic(f *testing.F) {
	program, _ := os.ReadFile("/bin/true")
	f.Add(program)
	f.Fuzz(func(t *testing.T, file []byte) {
		d, _ := parseDynamic(func(offset uint64) []byte {
			piece := file[min(offset, uint64(len(file))):]
			return piece[:min(len(piece), chunkSize)]
		})
		if len(d.needed) > chunkSize {
			t.Errorf("it needs %d libraries", len(d.needed))
		}
	})
}
