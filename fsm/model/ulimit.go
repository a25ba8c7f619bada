package model

import (
	"math"
	"strconv"
	"strings"
)

// Unlimited is the value of a limit that limits nothing.
const Unlimited = math.MaxUint64

// Ulimit is the soft value of one of a process's resource limits, in the kernel's unit.
type Ulimit struct {
	Name  string // as after RLIMIT_, in lower case
	Soft  uint64
	Named bool `cbor:",omitempty"` // the submitter set it explicitly, rather than inheriting it from the shell
}

// UlimitsText packs limits as "core=0 !stack=8388608", where ! marks those that are Named. As a Text, one copy serves
// all jobs with the same limits.
func UlimitsText(limits []Ulimit) Text {
	words := make([]string, len(limits))
	for i, limit := range limits {
		if words[i] = limit.Name + "=" + strconv.FormatInt(int64(limit.Soft), 10); limit.Named {
			words[i] = "!" + words[i]
		}
	}
	return TextOf(strings.Join(words, " "))
}

// UlimitsOf undoes UlimitsText.
func UlimitsOf(text Text) (limits []Ulimit) {
	for word := range strings.FieldsSeq(text.String()) {
		word, named := strings.CutPrefix(word, "!")
		name, value, _ := strings.Cut(word, "=")
		if soft, err := strconv.ParseInt(value, 10, 64); err == nil {
			limits = append(limits, Ulimit{name, uint64(soft), named})
		}
	}
	return limits
}
