// Dist makes what is shipped beside the binary. The Makefile runs it from the
// top of the repository:
//
//	dist share DIR            manual pages and shell completions
//	dist pack DIR BINARY...   for each binary a tarball and a Debian package, and their checksums
//
// The same commit always gives the same bytes.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// file is one entry of a folder or an archive.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	var files []file
	switch {
	case len(args) == 2 && args[0] == "share":
		files, err = shared("zsh/site-functions")
	case len(args) > 2 && args[0] == "pack":
		files, err = pack(args[2:])
	default:
		err = errors.New("usage: dist share DIR | dist pack DIR BINARY [BINARY]")
	}
	if err != nil {
		return err
	}
	for _, f := range files {
		path := filepath.Join(args[1], f.name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, f.data, f.mode)); err != nil {
			return err
		}
	}
	return nil
}

// under returns files as they are named from above a folder.
func under(dir string, files []file) (moved []file) {
	for _, f := range files {
		moved = append(moved, file{dir + "/" + f.name, f.mode, f.data})
	}
	return moved
}
