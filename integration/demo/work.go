package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const parts = 60

const compressScript = `#!/bin/sh -e
#XCE --name compress --time 5m
part=$XCE_ARRAY_INDEX
echo $part >> starts
tar -czf $part.tar.gz -C src/ -T $part.list
sha256sum $part.tar.gz > $part.sha256
`

const verifyScript = `#!/bin/sh -e
#XCE --name verify --time 5m
echo verify >> starts
cat *.sha256 | sha256sum -c > checked
for list in *.list; do tar -tzf ${list%.list}.tar.gz; done > packed
echo "$(wc -l < checked) checksums match; $(wc -l < packed) files in $(cat *.tar.gz | wc -c) bytes"
test $(wc -l < packed) = $(cat *.list | wc -l)
`

// layOutWork writes the scripts, a link to Go's source, and lists that divide
// its files into parts of about the same size.
func layOutWork(dir string) (files int, size int64, err error) {
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return 0, 0, fmt.Errorf("finding Go's source: %w", err)
	}
	source := filepath.Join(strings.TrimSpace(string(goRoot)), "src")
	var lists [parts][]byte
	var sizes [parts]int64
	err = fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		smallest := slices.Index(sizes[:], slices.Min(sizes[:]))
		lists[smallest] = append(lists[smallest], name+"\n"...)
		sizes[smallest] += info.Size()
		files, size = files+1, size+info.Size()
		return nil
	})
	if err != nil {
		return 0, 0, err
	}
	contents := map[string][]byte{"compress.sh": []byte(compressScript), "verify.sh": []byte(verifyScript)}
	for i, list := range lists {
		contents[strconv.Itoa(i+1)+".list"] = list
	}
	for name, content := range contents {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return 0, 0, err
		}
	}
	return files, size, os.Symlink(source, filepath.Join(dir, "src"))
}

// readStarts returns, sorted, what the jobs wrote as they started.
func readStarts(dir string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(dir, "starts"))
	return slices.Sorted(strings.FieldsSeq(string(text))), err
}

func expectedStarts() []string {
	starts := []string{"verify"}
	for i := range parts {
		starts = append(starts, strconv.Itoa(i+1))
	}
	slices.Sort(starts)
	return starts
}
