package binfmt

import (
	"bytes"
	"encoding/binary"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The ELF segment types (PT_*) and dynamic tags (DT_*) that this package reads.
const (
	ptLoad, ptDynamic, ptInterp            = 1, 2, 3
	dtNeeded, dtStrtab, dtRpath, dtRunpath = 1, 5, 15, 29
)

// The sizes of the structures of 64-bit ELF.
const headerSize, segmentSize, entrySize = 64, 56, 16

var le = binary.LittleEndian

// segment is a program header.
type segment struct {
	kind                  uint32
	offset, address, size uint64
}

// isELF reports whether a file begins as 64-bit, little-endian ELF does.
func isELF(head []byte) bool {
	return len(head) >= headerSize && bytes.HasPrefix(head, []byte("\x7fELF\x02\x01"))
}

// segments returns the program headers of the file that begins with head, or nil if it is not ELF.
func segments(head []byte, read readFunc) (all []segment) {
	if !isELF(head) {
		return nil
	}
	count := int(le.Uint16(head[56:]))
	for table := read(le.Uint64(head[32:])); len(all) < count && len(table) >= segmentSize; table = table[segmentSize:] {
		all = append(all, segment{le.Uint32(table), le.Uint64(table[8:]), le.Uint64(table[16:]), le.Uint64(table[32:])})
	}
	return all
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

// dynamic is the dynamic section of an ELF file.
type dynamic struct {
	needed  []string // DT_NEEDED: the libraries that it links to
	dirs    []string // DT_RUNPATH or DT_RPATH
	isRPath bool     // dirs is DT_RPATH, which is searched before LD_LIBRARY_PATH
}

// readDynamic returns a file's dynamic section, with $ORIGIN expanded. It reports false if the file is not ELF.
func readDynamic(name string) (d dynamic, ok bool) {
	if !IsRegular(name) || parseFile(name, func(read readFunc) { d, ok = parseDynamic(read) }) != nil {
		return d, false
	}
	for i, dir := range d.dirs {
		if strings.Contains(dir, "ORIGIN") {
			resolved, _ := filepath.EvalSymlinks(name)
			origin := path.Dir(resolved)
			d.dirs[i] = strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin).Replace(dir)
		}
	}
	return d, ok
}

func parseDynamic(read readFunc) (d dynamic, ok bool) {
	head := read(0)
	all, valuesByTag := segments(head, read), map[uint64][]uint64{}
	if i := slices.IndexFunc(all, func(s segment) bool { return s.kind == ptDynamic }); i >= 0 {
		for table := read(all[i].offset); len(table) >= entrySize && le.Uint64(table) != 0; table = table[entrySize:] {
			valuesByTag[le.Uint64(table)] = append(valuesByTag[le.Uint64(table)], le.Uint64(table[8:]))
		}
	}
	// DT_STRTAB is an address in memory, so find the segment that maps it.
	stringAt := func(offset uint64) string {
		for _, s := range all {
			for _, address := range valuesByTag[dtStrtab] {
				if within := address - s.address; s.kind == ptLoad && within < s.size {
					return cString(read(s.offset + within + offset))
				}
			}
		}
		return ""
	}
	for _, offset := range valuesByTag[dtNeeded] {
		d.needed = append(d.needed, stringAt(offset))
	}
	paths := valuesByTag[dtRunpath]
	if d.isRPath = len(paths) == 0; d.isRPath {
		paths = valuesByTag[dtRpath]
	}
	if len(paths) > 0 {
		d.dirs = strings.Split(stringAt(paths[0]), ":")
	}
	return d, isELF(head)
}
