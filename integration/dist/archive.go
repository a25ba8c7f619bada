package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid, and a buffer takes all
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

// tarball packs files as root's, in the order of their names.
func tarball(files []file, when time.Time) ([]byte, error) {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b file) int { return strings.Compare(a.name, b.name) }) {
		header := &tar.Header{
			Name: f.name, Mode: int64(f.mode.Perm()), Size: int64(len(f.data)),
			ModTime: when, Uname: "root", Gname: "root", Format: tar.FormatGNU,
		}
		if f.mode.IsDir() {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return compress(data.Bytes()), err
}

// rooted names files as dpkg wants them: from "./", with an entry for each folder.
func rooted(files []file) []file {
	all, seen := []file{{"./", fs.ModeDir | 0o755, nil}}, map[string]bool{".": true}
	for _, f := range files {
		for dir := path.Dir(f.name); !seen[dir]; dir = path.Dir(dir) {
			all, seen[dir] = append(all, file{"./" + dir + "/", fs.ModeDir | 0o755, nil}), true
		}
	}
	return append(all, under(".", files)...)
}

// ar is the outer archive of a Debian package.
func ar(files []file, when time.Time) []byte {
	data := []byte("!<arch>\n")
	for _, f := range files {
		data = fmt.Appendf(data, "%-16s%-12d%-6d%-6d%-8o%-10d`\n%s", f.name, when.Unix(), 0, 0, 0o100644, len(f.data), f.data)
		if len(f.data)%2 != 0 {
			data = append(data, '\n')
		}
	}
	return data
}
