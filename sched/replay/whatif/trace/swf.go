package trace

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"xce/fsm/model"
)

// The fields that are used, numbered from 1 as the format does.
const (
	fieldSubmit = 2
	fieldRun    = 4
	fieldUsed   = 5
	fieldAsked  = 8
	fieldLimit  = 9
	fieldUser   = 12
	fieldGroup  = 13
	fieldQueue  = 15
)

// defaultStart is when a trace without UnixStartTime begins: 2000-01-01, in UTC.
const defaultStart = model.Time(946_684_800 * time.Second)

// swf reads the Standard Workload Format.
type swf struct {
	trace              *Trace
	start              model.Time
	maxProcs, maxNodes int64
}

func (f *swf) read(line string) error {
	line, comment, _ := strings.Cut(line, ";")
	if line == "" {
		f.readHeader(comment)
		return nil
	}
	fields := strings.Fields(line)
	if len(fields) < fieldUsed {
		return fmt.Errorf("%.40q has too few fields for a job; they are parted by spaces", line)
	}
	text := func(field int) string {
		if field > len(fields) {
			return "-1"
		}
		return fields[field-1]
	}
	var n [fieldLimit + 1]float64
	for _, field := range [...]int{fieldSubmit, fieldRun, fieldUsed, fieldAsked, fieldLimit} {
		var ok bool
		if n[field], ok = parseNumber(text(field)); !ok {
			return fmt.Errorf("field %d is %.40q, which is not a number", field, text(field))
		}
	}
	job := Job{
		Run:   seconds(max(n[fieldRun], 0)),
		Width: int64(math.Ceil(cmp.Or(max(n[fieldAsked], 0), n[fieldUsed]))),
		User:  swfName(text(fieldUser)), Group: swfName(text(fieldGroup)), Queue: swfName(text(fieldQueue)),
	}
	job.Limit = cmp.Or(seconds(max(n[fieldLimit], 0)), job.Run)
	if n[fieldSubmit] >= 0 {
		job.Submit = f.start.Add(seconds(n[fieldSubmit]))
	}
	f.trace.add(job)
	return nil
}

// swfName normalizes an id, so that 7, 07 and 7.0 are the same.
func swfName(text string) string {
	switch n, ok := parseNumber(text); {
	case !ok || n >= maxSeconds || n != math.Trunc(n):
		return text
	case n < 0:
		return ""
	default:
		return fmt.Sprint(int64(n))
	}
}

func (f *swf) readHeader(comment string) {
	key, value, _ := strings.Cut(strings.TrimLeft(comment, "; \t"), ":")
	words := strings.Fields(value) // a remark may follow the number
	if len(words) == 0 {
		return
	}
	n, ok := parseNumber(strings.ReplaceAll(words[0], ",", ""))
	if !ok || n < 1 {
		return
	}
	switch strings.ToLower(strings.TrimSpace(key)) {
	case "maxprocs":
		f.maxProcs = cmp.Or(f.maxProcs, int64(n))
	case "maxnodes":
		f.maxNodes = cmp.Or(f.maxNodes, int64(n))
	case "unixstarttime":
		if len(f.trace.Jobs) == 0 { // all jobs must count from one time
			f.start = model.Time(seconds(n))
		}
	}
}

func (f *swf) size() (int64, string) {
	switch {
	case f.maxProcs > 0:
		return f.maxProcs, "MaxProcs"
	case f.maxNodes > 0:
		return f.maxNodes, "MaxNodes"
	}
	var widest int64
	for _, job := range f.trace.Jobs {
		widest = max(widest, job.Width)
	}
	return widest, "the widest job"
}
