package model

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// numberedHost is a host's name, split into a prefix and a trailing number.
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
	hosts := make([]numberedHost, len(names))
	for i, name := range names {
		hosts[i] = splitHost(name)
	}
	samePrefix := func(first, next numberedHost, _ int) bool {
		return first.digits != "" && next.digits != "" && next.prefix == first.prefix
	}
	return joinRuns(hosts, samePrefix, func(run []numberedHost) string {
		if len(run) == 1 {
			return run[0].prefix + run[0].digits
		}
		return run[0].prefix + "[" + compressNumbers(run) + "]"
	})
}

func compressNumbers(hosts []numberedHost) string {
	consecutive := func(first, next numberedHost, distance int) bool {
		return next.digits == fmt.Sprintf("%0*d", len(first.digits), first.number+uint64(distance))
	}
	return joinRuns(hosts, consecutive, func(run []numberedHost) string {
		if len(run) == 1 {
			return run[0].digits
		}
		return run[0].digits + "-" + run[len(run)-1].digits
	})
}

// CompressCounts writes a number for each host as Slurm does, as in 4(x2),1.
func CompressCounts[N int32 | int64](counts []N) string {
	return joinRuns(counts, func(first, next N, _ int) bool { return first == next }, func(run []N) string {
		if len(run) == 1 {
			return fmt.Sprint(run[0])
		}
		return fmt.Sprintf("%d(x%d)", run[0], len(run))
	})
}

// joinRuns cuts a list into runs of items that go with their run's first, and joins the runs' texts with commas.
func joinRuns[T any](items []T, continues func(first, next T, distance int) bool, text func(run []T) string) string {
	var texts []string
	for len(items) > 0 {
		n := 1
		for n < len(items) && continues(items[0], items[n], n) {
			n++
		}
		texts, items = append(texts, text(items[:n])), items[n:]
	}
	return strings.Join(texts, ",")
}
