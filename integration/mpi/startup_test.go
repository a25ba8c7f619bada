//go:build full

package mpi

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkStartUp times srun from its start to its exit, on 8 workers. "pmi" does only
// what every rank must, so it shows xce's part: a put, a barrier and a get.
func BenchmarkStartUp(b *testing.B) {
	s := newSite(b, 1, "32", strings.Fields("w1 w2 w3 w4 w5 w6 w7 w8")...)
	s.compile("gcc %s -lpmi2", "pmi2.c", "pmi")
	for _, l := range libraries() {
		s.compile(l.compiler+" %s", "init.c", l.name)
	}
	for _, program := range []string{"echo", "pmi", "mpich", "openmpi4", "openmpi5"} {
		for _, ranks := range []int{16, 64, 256} {
			b.Run(fmt.Sprint(program, "/", ranks), func(b *testing.B) {
				s := *s
				s.t = b
				for b.Loop() {
					if got := s.output(fmt.Sprintf("srun -N8 -n%d %s | wc -l", ranks, program)); got != fmt.Sprint(ranks) {
						b.Fatalf("%s of %d ranks ran", got, ranks)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/1000/float64(b.N*ranks), "ms/rank")
			})
		}
	}
}
