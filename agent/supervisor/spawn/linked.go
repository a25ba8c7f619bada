package spawn

import (
	"bytes"
	"encoding/binary"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
)

// dynamic is what an ELF file asks of the loader.
type dynamic struct {
	needed  []string
	folders []string // its own search path
	early   bool     // which comes before LD_LIBRARY_PATH
}

// readDynamic reports false for a file that is not 64-bit, little-endian ELF.
func readDynamic(name string) (d dynamic, isELF bool) {
	var stat unix.Stat_t
	if unix.Stat(name, &stat) != nil || !isType(&stat, unix.S_IFREG) {
		return d, false
	}
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return d, false
	}
	defer unix.Close(fd)
	d, isELF = parseDynamic(piecesOf(fd))
	for i, folder := range d.folders {
		if strings.Contains(folder, "ORIGIN") {
			resolved, _ := filepath.EvalSymlinks(name)
			origin := path.Dir(resolved)
			d.folders[i] = strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin).Replace(folder)
		}
	}
	return d, isELF
}

func parseDynamic(read func(offset uint64) []byte) (d dynamic, isELF bool) {
	const (
		headerSize, segmentSize, entrySize      = 64, 56, 16
		ptLoad, ptDynamic                       = 1, 2
		dtNeeded, dtStrings, dtRpath, dtRunpath = 1, 5, 15, 29
	)
	le, head := binary.LittleEndian, read(0)
	if len(head) < headerSize || !bytes.HasPrefix(head, []byte("\x7fELF\x02\x01")) {
		return d, false
	}
	var loads [][]byte
	var table []byte
	segments := read(le.Uint64(head[32:]))
	for count := le.Uint16(head[56:]); count > 0 && len(segments) >= segmentSize; count, segments = count-1, segments[segmentSize:] {
		switch le.Uint32(segments) {
		case ptLoad:
			loads = append(loads, segments)
		case ptDynamic:
			table = read(le.Uint64(segments[8:]))
		}
	}
	values := map[uint64][]uint64{}
	for ; len(table) >= entrySize && le.Uint64(table) != 0; table = table[entrySize:] {
		values[le.Uint64(table)] = append(values[le.Uint64(table)], le.Uint64(table[8:]))
	}
	text := func(offset uint64) string {
		for _, load := range loads {
			for _, address := range values[dtStrings] {
				if within := address - le.Uint64(load[16:]); within < le.Uint64(load[32:]) {
					found, _, _ := bytes.Cut(read(le.Uint64(load[8:])+within+offset), []byte{0})
					return string(found)
				}
			}
		}
		return ""
	}
	for _, offset := range values[dtNeeded] {
		d.needed = append(d.needed, text(offset))
	}
	paths := values[dtRunpath]
	if d.early = len(paths) == 0; d.early {
		paths = values[dtRpath]
	}
	if len(paths) > 0 {
		d.folders = strings.Split(text(paths[0]), ":")
	}
	return d, true
}

// linker finds libraries as the loader would, and runs nothing.
type linker struct {
	reach func(name string) error // precedes each use of a path
	env   []string
	cache []byte
	err   error // the first from reach
}

func (l *linker) open(name string) (dynamic, bool) {
	if l.err == nil {
		l.err = l.reach(name)
	}
	if l.err != nil {
		return dynamic{}, false
	}
	return readDynamic(name)
}

// find returns the path of a library that a file needs, or "".
func (l *linker) find(name string, by dynamic) (string, dynamic) {
	var fromEnv []string
	if i := environ.Index(l.env, "LD_LIBRARY_PATH"); i >= 0 {
		fromEnv = strings.Split(l.env[i][len("LD_LIBRARY_PATH="):], ":")
	}
	folders := slices.Concat(fromEnv, by.folders)
	if strings.Contains(name, "/") {
		folders = []string{""}
	} else if by.early {
		folders = slices.Concat(by.folders, fromEnv)
	}
	for _, candidates := range [...]func() []string{
		func() []string { return inFolders(name, folders...) },
		func() []string {
			return append(l.cached(name), inFolders(name, "/lib64", "/usr/lib64", "/lib", "/usr/lib")...)
		},
	} {
		for _, candidate := range candidates() {
			if d, isELF := l.open(candidate); isELF {
				return candidate, d
			}
		}
	}
	return "", dynamic{}
}

func inFolders(name string, folders ...string) (paths []string) {
	for _, folder := range folders {
		paths = append(paths, path.Join(folder, name))
	}
	return paths
}

// cached returns where ldconfig has seen a library. In each of its formats, the paths are plain strings.
func (l *linker) cached(name string) (paths []string) {
	if l.cache == nil {
		l.cache, _ = os.ReadFile("/etc/ld.so.cache")
	}
	for rest, end := l.cache, []byte("/"+name+"\x00"); ; {
		before, after, found := bytes.Cut(rest, end)
		if !found {
			return paths
		}
		paths, rest = append(paths, string(before[bytes.LastIndexByte(before, 0)+1:])+"/"+name), after
	}
}
