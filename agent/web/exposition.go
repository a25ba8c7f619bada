package web

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"xce/node"
)

// exposition writes Prometheus's text format. Prometheus's own library would slow the start of every command.
type exposition struct {
	bytes.Buffer
	family string // the metric name of the samples that follow
}

func (e *exposition) begin(kind, name, help string) {
	e.family = "xce_" + name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.family, help, kind)
}

// sample writes one sample. labels alternates names and values.
func (e *exposition) sample(value float64, labels ...string) { e.line(e.family, value, labels...) }

func (e *exposition) line(name string, value float64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+escapeLabel(pair[1])+`"`)
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	fmt.Fprintln(e, name, formatFloat(value))
}

func escapeLabel(value string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(strings.ToValidUTF8(value, "\ufffd"))
}

func formatFloat(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func (e *exposition) gauge(name, help string, value float64, labels ...string) {
	e.begin("gauge", name, help)
	e.sample(value, labels...)
}

func (e *exposition) counter(name, help string, value float64) {
	e.begin("counter", name, help)
	e.sample(value)
}

func (e *exposition) histogram(name, help string, timings node.Timings) {
	e.begin("histogram", name, help)
	bounds, total := node.TimingBounds(), 0.0
	for i, count := range timings.Counts {
		listenAddr := "+Inf"
		if i < len(bounds) {
			listenAddr = formatFloat(bounds[i].Seconds())
		}
		total += float64(count)
		e.line(e.family+"_bucket", total, "le", listenAddr)
	}
	e.line(e.family+"_sum", timings.Sum.Seconds())
	e.line(e.family+"_count", total)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
