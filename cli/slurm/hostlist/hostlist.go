// Package hostlist reads Slurm's notation for lists of hosts, in which node[01-03,7] stands for node01,
// node02, node03 and node7.
package hostlist

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
)

// Limits on one list.
const (
	MaxHosts    = 1 << 18
	maxNameLen  = 253 // bytes, as in DNS
	maxFileSize = 16 << 20
)

var errTooMany = fmt.Errorf("it names more than %d hosts", MaxHosts)

// Expand returns the hosts of a list in the order written, repeats included. Commas and white space separate names, and
// a name may hold several pairs of brackets.
func Expand(list string) ([]string, error) {
	var hosts []string
	for rest := list; ; {
		rest = strings.TrimLeftFunc(rest, isSeparator)
		if rest == "" {
			return hosts, nil
		}
		end := patternEnd(rest)
		names, err := expandPattern(rest[:end], MaxHosts-len(hosts))
		if err != nil {
			return nil, fmt.Errorf("invalid host list %.80q: %w", list, err)
		}
		hosts, rest = append(hosts, names...), rest[end:]
	}
}

// Read expands a host list. An argument with a slash is instead the name of a file that holds the list.
func Read(list string) ([]string, error) {
	if strings.Contains(list, "/") {
		return ReadFile(list)
	}
	return Expand(list)
}

// ReadFile expands what a file holds.
func ReadFile(name string) ([]string, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		err = fmt.Errorf("%s is larger than the limit of %d MB", name, maxFileSize>>20)
	}
	if err != nil {
		return nil, err
	}
	return Expand(strings.TrimPrefix(string(data), "\ufeff"))
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// patternEnd finds the first separator that is not between brackets.
func patternEnd(list string) int {
	open := false
	for i, r := range list {
		switch {
		case r == '[' || r == ']':
			open = r == '['
		case isSeparator(r) && !open:
			return i
		}
	}
	return len(list)
}

// expandPattern expands one name, and fails if that gives more than maxNames.
func expandPattern(pattern string, maxNames int) ([]string, error) {
	names := []string{""}
	for pattern != "" {
		text, rest, opened := strings.Cut(pattern, "[")
		inside, rest, closed := strings.Cut(rest, "]")
		if opened != closed || strings.Contains(text, "]") {
			return nil, errors.New("its brackets do not match")
		}
		numbers := []string{""}
		if opened {
			var err error
			if numbers, err = expandRanges(inside); err != nil {
				return nil, err
			}
		}
		if len(names)*len(numbers) > maxNames {
			return nil, errTooMany
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				if len(name)+len(text)+len(number) > maxNameLen {
					return nil, fmt.Errorf("a name is longer than %d bytes", maxNameLen)
				}
				longer = append(longer, name+text+number)
			}
		}
		names, pattern = longer, rest
	}
	return names, nil
}

// expandRanges expands what stands between brackets. The first number of a range gives the width of them all.
func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for item := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 63)
		last, errLast := strconv.ParseUint(to, 10, 63)
		if errFirst != nil || errLast != nil || last < first || len(from) > maxNameLen {
			return nil, fmt.Errorf("%.40q is not a number or a rising range, such as 1-8", item)
		}
		if last-first >= uint64(MaxHosts-len(numbers)) {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}

// Counts reads one number per host from a list such as 4(x2),1. A number that is missing or malformed is 0.
func Counts(list string, hosts int) []int32 {
	counts := make([]int32, 0, hosts)
	for item := range strings.SplitSeq(list, ",") {
		number, times, _ := strings.Cut(strings.TrimSuffix(item, ")"), "(x")
		n, _ := strconv.ParseUint(number, 10, 31)
		repeats, _ := strconv.Atoi(times)
		for range min(max(repeats, 1), hosts-len(counts)) {
			counts = append(counts, int32(n))
		}
	}
	return counts[:hosts]
}
