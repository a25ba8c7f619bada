package table

import (
	"cmp"
	"slices"
	"strings"
)

// Sorter holds formatted lines and their sort keys, so that the items need not be kept.
type Sorter[T any] struct {
	keys       []func(T) string
	descending []bool
	rows       [][]string // the keys, and then the line
}

// By adds a field to sort by. Later fields only break ties.
func (s *Sorter[T]) By(f Field[T], descending bool) {
	if f.SortKey == nil {
		f.SortKey = f.Text
	}
	s.keys, s.descending = append(s.keys, f.SortKey), append(s.descending, descending)
}

// Add keeps an item's line.
func (s *Sorter[T]) Add(item T, line string) {
	row := make([]string, 0, len(s.keys)+1)
	for _, key := range s.keys {
		row = append(row, key(item))
	}
	s.rows = append(s.rows, append(row, line))
}

// Each passes the lines to write, in order. Lines with equal keys stay in the order in which they were added.
func (s *Sorter[T]) Each(write func(line string)) {
	order := make([]int, len(s.rows))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		for k, descending := range s.descending {
			if x, y := s.rows[a][k], s.rows[b][k]; x != y && descending {
				return compareText(y, x)
			} else if x != y {
				return compareText(x, y)
			}
		}
		return cmp.Compare(a, b)
	})
	for _, i := range order {
		write(s.rows[i][len(s.keys)])
	}
}

// compareText orders runs of digits by their value, so that job 9 comes before job 10.
func compareText(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, "0123456789"), strings.TrimLeft(b, "0123456789")
		n, m := len(a)-len(restA), len(b)-len(restB)
		if n == 0 || m == 0 {
			n, m = 1, 1
		}
		if order := cmp.Or(cmp.Compare(n, m), cmp.Compare(a[:n], b[:m])); order != 0 {
			return order
		}
		a, b = a[n:], b[m:]
	}
	return cmp.Compare(len(a), len(b))
}
