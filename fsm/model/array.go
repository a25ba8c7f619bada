package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Limits on an array.
const (
	MaxArraySize  = 10_000_000
	MaxArraySpans = 100_000
)

// Array maps the indexes that a user chose onto element numbers 0, 1, 2...
// Indexes appear only in input and output. A nil Array is a plain job, which
// has the single element 0.
type Array struct {
	Spans    []Span // ascending, and not interleaved
	Throttle int32  // the most elements that may run at once; 0 for any number
}

// Span is Count indexes: First, First+Step and so on. Elem is the element number of First.
type Span struct {
	_                        struct{} `cbor:",toarray"`
	First, Step, Count, Elem int32
}

func (s Span) last() int32 { return s.First + (s.Count-1)*s.Step }

// ParseArray reads "1-100[:STEP][,...][%MAX]". An index given twice counts once.
func ParseArray(text string) (*Array, error) {
	array, err := parseArray(text)
	if err != nil {
		return nil, fmt.Errorf("array %.60q: %w", text, err)
	}
	return array, nil
}

func parseArray(text string) (*Array, error) {
	var array Array
	list, throttle, throttled := strings.Cut(text, "%")
	if throttled {
		n, err := parseIndex(throttle)
		if err != nil || n == 0 {
			return nil, errors.New("the number after % must be 1 or more")
		}
		array.Throttle = n
	}
	var size int64
	for part := range strings.SplitSeq(list, ",") {
		span, err := parseSpan(part)
		if err != nil {
			return nil, err
		}
		if size += int64(span.Count); size > MaxArraySize {
			return nil, fmt.Errorf("more than %d elements; split it", MaxArraySize)
		}
		array.Spans = append(array.Spans, span)
	}
	if array.Spans = normalizeSpans(array.Spans, size); len(array.Spans) > MaxArraySpans {
		return nil, fmt.Errorf("more than %d separate ranges; split it", MaxArraySpans)
	}
	for i := 1; i < len(array.Spans); i++ {
		array.Spans[i].Elem = array.Spans[i-1].Elem + array.Spans[i-1].Count
	}
	return &array, nil
}

func parseSpan(text string) (Span, error) {
	bounds, stepText, stepped := strings.Cut(text, ":")
	firstText, lastText, ranged := strings.Cut(bounds, "-")
	if !ranged {
		lastText = firstText
	}
	if !stepped {
		stepText = "1"
	}
	first, firstErr := parseIndex(firstText)
	last, lastErr := parseIndex(lastText)
	step, stepErr := parseIndex(stepText)
	switch {
	case errors.Join(firstErr, lastErr, stepErr) != nil:
		return Span{}, fmt.Errorf("write indexes from 0 to %d like 1-100, 1-9:2 or 1,5,7%%2", math.MaxInt32-1)
	case last < first:
		return Span{}, fmt.Errorf("the range %d-%d runs backwards", first, last)
	case step == 0:
		return Span{}, errors.New("the step must be 1 or more")
	}
	return Span{First: first, Step: step, Count: (last-first)/step + 1}, nil
}

func parseIndex(text string) (int32, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if n == math.MaxInt32 {
		return 0, strconv.ErrRange
	}
	return int32(n), err
}

// normalizeSpans rewrites spans as ascending ones that do not interleave. Size is their total Count.
func normalizeSpans(spans []Span, size int64) []Span {
	if len(spans) == 1 {
		return spans
	}
	indexes := make([]int32, 0, size)
	for _, span := range spans {
		for i := range span.Count {
			indexes = append(indexes, span.First+i*span.Step)
		}
	}
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	var out []Span
	for len(indexes) > 0 {
		span := Span{First: indexes[0], Step: 1, Count: 1}
		if len(indexes) > 2 && indexes[2]-indexes[1] == indexes[1]-indexes[0] {
			span.Step = indexes[1] - indexes[0]
		}
		for int(span.Count) < len(indexes) && indexes[span.Count]-span.last() == span.Step {
			span.Count++
		}
		out, indexes = append(out, span), indexes[span.Count:]
	}
	return out
}

// Size returns the number of elements.
func (a *Array) Size() int32 {
	if a == nil {
		return 1
	}
	last := a.Spans[len(a.Spans)-1]
	return last.Elem + last.Count
}

// Index returns the index that the user knows an element by.
func (a *Array) Index(elem int32) int32 {
	span := a.spanOf(elem)
	return span.First + (elem-span.Elem)*span.Step
}

func (a *Array) spanOf(elem int32) Span {
	return a.Spans[sort.Search(len(a.Spans), func(i int) bool { return a.Spans[i].Elem > elem })-1]
}

// Element returns the element that has the given index.
func (a *Array) Element(index int32) (int32, bool) {
	if a == nil {
		return 0, false
	}
	if elem := a.ElementFrom(index); elem < a.Size() && a.Index(elem) == index {
		return elem, true
	}
	return 0, false
}

// ElementFrom returns the first element whose index is at least the given one, or Size if there is none.
func (a *Array) ElementFrom(index int32) int32 {
	i := sort.Search(len(a.Spans), func(i int) bool { return a.Spans[i].last() >= index })
	if i == len(a.Spans) {
		return a.Size()
	}
	span := a.Spans[i]
	if index <= span.First {
		return span.Elem
	}
	return span.Elem + (index-span.First-1)/span.Step + 1
}

// Covers reports whether a has every index of another array.
func (a *Array) Covers(other *Array) bool {
	for otherElem := int32(0); otherElem < other.Size(); otherElem++ {
		index := other.Index(otherElem)
		elem, found := a.Element(index)
		if !found {
			return false
		}
		if ownSpan, span := a.spanOf(elem), other.spanOf(otherElem); span.Step%ownSpan.Step == 0 {
			otherElem += (min(ownSpan.last(), span.last()) - index) / span.Step
		}
	}
	return true
}

// Translate takes elements of another array, and returns the elements of a that have the same indexes. Where both
// arrays have the same step, it handles a whole range at a time.
func (a *Array) Translate(other *Array, elems Elements) (out Elements) {
	if a == other || len(a.Spans) <= fewSpans && slices.Equal(a.Spans, other.Spans) {
		return elems
	}
	for otherElem, more := elems.Next(0); more; otherElem, more = elems.Next(otherElem) {
		index := other.Index(otherElem)
		elem := a.ElementFrom(index)
		if elem == a.Size() {
			break
		}
		if next := a.Index(elem); next > index {
			otherElem = other.ElementFrom(next)
			continue
		}
		ownSpan, span := a.spanOf(elem), other.spanOf(otherElem)
		count := min(ownSpan.Elem+ownSpan.Count-elem, span.Elem+span.Count-otherElem)
		if ownSpan.Step > span.Step && ownSpan.Step%span.Step == 0 && count > 1 { // a's indexes here are a subset of the other's
			end := min(elems.NextAbsent(otherElem), span.Elem+span.Count)
			last := min(other.Index(end-1), ownSpan.last())
			out, otherElem = out.Append(elem, elem+(last-index)/ownSpan.Step+1), other.ElementFrom(last+1)
			continue
		}
		if ownSpan.Step != span.Step || count == 1 {
			out, otherElem = out.Append(elem, elem+1), otherElem+1
			continue
		}
		for r := range elems.Intersect(Between(otherElem, otherElem+count)).Ranges() {
			out = out.Append(r.From-otherElem+elem, r.To-otherElem+elem)
		}
		otherElem += count
	}
	return out
}

// Up to fewSpans spans, checking two arrays for equality is cheaper than translating.
const fewSpans = 16

// Format writes the indexes of some elements in the notation of ParseArray.
func (a *Array) Format(elems Elements) string {
	var parts []string
	for r := range elems.Ranges() {
		for r.From < r.To {
			span := a.spanOf(r.From)
			to := min(r.To, span.Elem+span.Count)
			part := strconv.Itoa(int(a.Index(r.From)))
			if to-r.From > 1 {
				part += "-" + strconv.Itoa(int(a.Index(to-1)))
				if span.Step > 1 {
					part += ":" + strconv.Itoa(int(span.Step))
				}
			}
			parts, r.From = append(parts, part), to
		}
	}
	return strings.Join(parts, ",")
}

// String writes the array in the notation of ParseArray.
func (a *Array) String() string {
	text := a.Format(Between(0, a.Size()))
	if a.Throttle > 0 {
		text += "%" + strconv.Itoa(int(a.Throttle))
	}
	return text
}
