package model

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// numberedHost is a name, cut before the number that it ends with.
type numberedHost struct {
	prefix, digits string
	number         uint64
}

func splitHost(name string) numberedHost {
	prefix := strings.TrimRight(name, "0123456789")
	number, err := strconv.ParseUint(name[len(prefix):], 10, 63)
	if err != nil {
		return numberedHost{prefix: name}
	}
	return numberedHost{prefix, name[len(prefix):], number}
}

// CompareHosts orders names as Slurm does, with node2 before node10.
func CompareHosts(a, b string) int {
	x, y := splitHost(a), splitHost(b)
	return cmp.Or(cmp.Compare(x.prefix, y.prefix), cmp.Compare(len(x.digits), len(y.digits)), cmp.Compare(x.number, y.number))
}

// CompressHosts writes names as Slurm does, as in node[01-03,7], and keeps their order.
func CompressHosts(names []string) string {
	var patterns []string
	for len(names) > 0 {
		first, n := splitHost(names[0]), 1
		alike := []numberedHost{first}
		for ; n < len(names) && first.digits != ""; n++ {
			next := splitHost(names[n])
			if next.prefix != first.prefix || next.digits == "" {
				break
			}
			alike = append(alike, next)
		}
		if n == 1 {
			patterns = append(patterns, names[0])
		} else {
			patterns = append(patterns, first.prefix+"["+compressNumbers(alike)+"]")
		}
		names = names[n:]
	}
	return strings.Join(patterns, ",")
}

func compressNumbers(hosts []numberedHost) string {
	var ranges []string
	for len(hosts) > 0 {
		first, n := hosts[0], 1
		for n < len(hosts) && hosts[n].digits == fmt.Sprintf("%0*d", len(first.digits), first.number+uint64(n)) {
			n++
		}
		if n == 1 {
			ranges = append(ranges, first.digits)
		} else {
			ranges = append(ranges, first.digits+"-"+hosts[n-1].digits)
		}
		hosts = hosts[n:]
	}
	return strings.Join(ranges, ",")
}

// CompressCounts writes a number for each host as Slurm does, as in 4(x2),1.
func CompressCounts[N int32 | int64](counts []N) string {
	var items []string
	for len(counts) > 0 {
		n := 1
		for n < len(counts) && counts[n] == counts[0] {
			n++
		}
		item := strconv.FormatInt(int64(counts[0]), 10)
		if n > 1 {
			item += "(x" + strconv.Itoa(n) + ")"
		}
		items, counts = append(items, item), counts[n:]
	}
	return strings.Join(items, ",")
}
