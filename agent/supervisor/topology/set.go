package topology

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// MaxID is above the number of any hardware thread or NUMA node that Linux supports.
const MaxID = 1 << 16

// Set holds the kernel's numbers of hardware threads, or of NUMA nodes. It is immutable, and comparable with ==.
type Set struct {
	bitmap string // bit i of byte n is member 8n+i; there are no trailing zero bytes
}

func setOfBitmap(bitmap []byte) Set { return Set{strings.TrimRight(string(bitmap), "\x00")} }

func addTo(bitmap []byte, id int) []byte {
	bitmap = append(bitmap, make([]byte, max(id/8+1-len(bitmap), 0))...)
	bitmap[id/8] |= 1 << (id % 8)
	return bitmap
}

// SetOf returns the set of some numbers, none of which is negative.
func SetOf(ids ...int) Set {
	var bitmap []byte
	for _, id := range ids {
		bitmap = addTo(bitmap, id)
	}
	return setOfBitmap(bitmap)
}

// Parse reads a list in the kernel's form, such as "0-3,8".
func Parse(list string) (Set, error) {
	list = strings.Trim(list, " \n\x00") // old kernels end some files with a NUL
	if list == "" {
		return Set{}, nil
	}
	var bitmap []byte
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 32)
		last, err2 := strconv.ParseUint(to, 10, 32)
		if err1 != nil || err2 != nil || first > last || last >= MaxID {
			return Set{}, fmt.Errorf("%.80q is not a list of numbers below %d, such as 0-3,8", list, MaxID)
		}
		for id := first; id <= last; id++ {
			bitmap = addTo(bitmap, int(id))
		}
	}
	return setOfBitmap(bitmap), nil
}

// String returns the list that Parse reads.
func (s Set) String() string {
	var parts []string
	for id := range s.All() {
		if s.Has(id - 1) {
			continue
		}
		part, last := strconv.Itoa(id), id
		for s.Has(last + 1) {
			last++
		}
		if last > id {
			part += "-" + strconv.Itoa(last)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

// Has reports whether id is a member.
func (s Set) Has(id int) bool {
	return id >= 0 && id/8 < len(s.bitmap) && s.bitmap[id/8]&(1<<(id%8)) != 0
}

// Empty reports whether there is no member.
func (s Set) Empty() bool { return s.bitmap == "" }

// Len counts the members.
func (s Set) Len() (n int) {
	for i := range len(s.bitmap) {
		n += bits.OnesCount8(s.bitmap[i])
	}
	return n
}

// All yields the members in rising order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range len(s.bitmap) {
			for b := s.bitmap[i]; b != 0; b &= b - 1 {
				if !yield(8*i + bits.TrailingZeros8(b)) {
					return
				}
			}
		}
	}
}

// IDs returns the members in rising order.
func (s Set) IDs() []int { return slices.Collect(s.All()) }

// Words returns the mask that sched_setaffinity and set_mempolicy take on a 64-bit machine.
func (s Set) Words() []uint64 {
	words := make([]uint64, (len(s.bitmap)+7)/8)
	for i := range len(s.bitmap) {
		words[i/8] |= uint64(s.bitmap[i]) << (i % 8 * 8)
	}
	return words
}

// SetOfWords is the reverse of Words.
func SetOfWords(words []uint64) Set {
	var bitmap []byte
	for _, word := range words {
		bitmap = binary.LittleEndian.AppendUint64(bitmap, word)
	}
	return setOfBitmap(bitmap)
}

// Mask returns the set as Slurm prints it, as in 0xF0.
func (s Set) Mask() string {
	bitmap := []byte(s.bitmap)
	slices.Reverse(bitmap)
	return "0x" + cmp.Or(strings.TrimLeft(fmt.Sprintf("%X", bitmap), "0"), "0")
}

// Union returns the members of either.
func (s Set) Union(other Set) Set {
	if len(s.bitmap) < len(other.bitmap) {
		s, other = other, s
	}
	bitmap := []byte(s.bitmap)
	for i := range len(other.bitmap) {
		bitmap[i] |= other.bitmap[i]
	}
	return setOfBitmap(bitmap)
}

// Intersect returns the members of both.
func (s Set) Intersect(other Set) Set {
	bitmap := []byte(s.bitmap[:min(len(s.bitmap), len(other.bitmap))])
	for i := range bitmap {
		bitmap[i] &= other.bitmap[i]
	}
	return setOfBitmap(bitmap)
}

// Without returns the members that other lacks.
func (s Set) Without(other Set) Set {
	bitmap := []byte(s.bitmap)
	for i := range min(len(bitmap), len(other.bitmap)) {
		bitmap[i] &^= other.bitmap[i]
	}
	return setOfBitmap(bitmap)
}

// Within reports whether s is a subset of other.
func (s Set) Within(other Set) bool { return s.Without(other).Empty() }
