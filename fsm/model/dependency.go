package model

import (
	"fmt"
	"strings"
)

// Condition is what a dependency waits for.
type Condition string

// The conditions.
const (
	AfterOK    Condition = "ok"    // every element is DONE
	AfterFail  Condition = "fail"  // every element has ended, at least one of them as EXIT
	AfterAny   Condition = "any"   // every element has ended
	AfterStart Condition = "start" // every element has started or ended
	AfterEach  Condition = "each"  // the element with the same index is DONE
)

// Dependency holds a job back until an earlier one meets a condition.
type Dependency struct {
	When Condition
	On   Target
}

// ParseDependencies reads "ok:17", or several ids as in "ok:17:18_3".
func ParseDependencies(text string) ([]Dependency, error) {
	when, ids, _ := strings.Cut(text, ":")
	switch Condition(when) {
	case AfterOK, AfterFail, AfterAny, AfterStart, AfterEach:
	default:
		return nil, fmt.Errorf("%.60q is not a dependency; write ok:ID, fail:ID, any:ID, start:ID or each:ID", text)
	}
	var out []Dependency
	for _, id := range SplitIDs(ids, ':') {
		target, err := ParseTarget(id)
		if err != nil {
			return nil, fmt.Errorf("dependency %.60q: %w", text, err)
		}
		out = append(out, Dependency{When: Condition(when), On: target})
	}
	return out, nil
}

func (d Dependency) String() string { return string(d.When) + ":" + d.On.String() }
