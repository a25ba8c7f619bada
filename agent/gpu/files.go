package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// root is the folder that holds /dev, /proc and /sys.
type root string

func (r root) path(parts ...string) string { return filepath.Join(string(r), filepath.Join(parts...)) }

func (r root) has(parts ...string) bool {
	_, err := os.Stat(r.path(parts...))
	return err == nil
}

// number returns a device node's, or zero for any other file.
func (r root) number(path string) (number Number, exists bool) {
	var stat unix.Stat_t
	err := unix.Stat(r.path(path), &stat)
	return Number{unix.Major(stat.Rdev), unix.Minor(stat.Rdev)}, err == nil
}

// read returns "" for a file that cannot be read.
func (r root) read(parts ...string) string {
	text, _ := os.ReadFile(r.path(parts...))
	return strings.TrimSpace(string(text))
}

// list returns the names in a folder, sorted.
func (r root) list(parts ...string) (names []string) {
	entries, _ := os.ReadDir(r.path(parts...))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// numbered returns, in order, each N for which a folder has a name of prefix and N.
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

// table reads lines of a key, a separator and a value.
func table(text, separator string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		if key, value, found := strings.Cut(line, separator); found {
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return values
}
