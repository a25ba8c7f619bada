package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// root is the directory that holds /dev, /proc and /sys.
type root string

func (r root) path(parts ...string) string { return filepath.Join(string(r), filepath.Join(parts...)) }

func (r root) has(parts ...string) bool {
	_, err := os.Stat(r.path(parts...))
	return err == nil
}

// deviceNumber returns a device node's major and minor numbers, which are zero for any other file.
func (r root) deviceNumber(path string) (number Number, exists bool) {
	var stat unix.Stat_t
	err := unix.Stat(r.path(path), &stat)
	return Number{unix.Major(stat.Rdev), unix.Minor(stat.Rdev)}, err == nil
}

// read returns "" for a file that cannot be read.
func (r root) read(parts ...string) string {
	text, _ := os.ReadFile(r.path(parts...))
	return strings.TrimSpace(string(text))
}

// list returns the names in a directory, sorted.
func (r root) list(parts ...string) (names []string) {
	entries, _ := os.ReadDir(r.path(parts...))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// numbered returns, in order, each N for which dir has an entry named prefix+N.
func (r root) numbered(dir, prefix string) (numbers []uint32) {
	for _, name := range r.list(dir) {
		if digits, found := strings.CutPrefix(name, prefix); found {
			if n, ok := parseNumber(digits); ok {
				numbers = append(numbers, n)
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}

func parseNumber(text string) (uint32, bool) {
	n, err := strconv.ParseUint(text, 10, 32)
	return uint32(n), err == nil
}

// parseKeyValues parses lines of a key, a separator and a value.
func parseKeyValues(text, separator string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		if key, value, found := strings.Cut(line, separator); found {
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return values
}
