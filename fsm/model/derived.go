package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// TemplateValues holds the values that are known only once a task is placed. An environment entry NAME:=TEXT is a derived
// variable: TEXT is a template, each {word} in it is replaced by one of these values, and {word:8} is padded with zeros
// to that width. If a word has no value, or TEXT is empty, NAME is unset.
type TemplateValues struct {
	Job, Index, Name, Queue string
	Restarts                string // empty in the first attempt
	Execs                   string // Slurm's step id: it counts from 0, and leaves out the job's command

	Hosts, HostCount, HostTasks, HostSlots  string // of the job; lists are separated by commas
	StepHosts, StepHostCount, StepHostTasks string

	Host, HostRank, Slots, MemMB, GPUs, GPUCount string // of this host; HostRank is its rank among the step's hosts
	Rank, LocalRank, LocalRanks                  string // LocalRanks lists the ranks of the step's tasks on this host
}

func (f *TemplateValues) words() map[string]string {
	return map[string]string{
		"job": f.Job, "index": f.Index, "name": f.Name, "queue": f.Queue, "restarts": f.Restarts, "execs": f.Execs,
		"hosts": f.Hosts, "host_count": f.HostCount, "host_tasks": f.HostTasks, "host_slots": f.HostSlots,
		"step_hosts": f.StepHosts, "step_host_count": f.StepHostCount, "step_host_tasks": f.StepHostTasks,
		"host": f.Host, "host_rank": f.HostRank, "slots": f.Slots, "mem_mb": f.MemMB, "gpus": f.GPUs, "gpu_count": f.GPUCount,
		"rank": f.Rank, "local_rank": f.LocalRank, "local_ranks": f.LocalRanks,
	}
}

// CutDerived splits an environment entry, and reports whether it has the form NAME:=TEXT.
func CutDerived(entry string) (name, template string, derived bool) {
	name, template, _ = strings.Cut(entry, "=")
	name, derived = strings.CutSuffix(name, ":")
	return name, template, derived
}

// With returns the launch with more entries in its environment. Each takes the place of any earlier one for its variable.
func (l *Launch) With(entries []string) *Launch {
	last, size := make(map[string]int, len(entries)), len(l.Env.String())
	for i, entry := range entries {
		name, _, _ := CutDerived(entry)
		last[name], size = i, size+len(entry)+1
	}
	env := make([]byte, 0, size+1)
	for entry := range strings.SplitSeq(l.Env.String(), "\x00") {
		name, _, _ := CutDerived(entry)
		if _, replaced := last[name]; !replaced && entry != "" {
			env = append(append(env, entry...), 0)
		}
	}
	for i, entry := range entries {
		if name, _, _ := CutDerived(entry); last[name] == i {
			env = append(append(env, entry...), 0)
		}
	}
	changed := *l
	changed.Env = TextOf(string(env[:max(len(env)-1, 0)]))
	return &changed
}

// Limits on derived variables. They are low, since one {word} may expand to thousands of hosts.
const (
	maxDerived       = 256
	MaxOwnDerived    = 192 // the most that a user may set in a job with a front end, which adds more
	maxTemplateWords = 16
)

// Derive returns the values of some derived entries, by name. A variable to be unset has an empty value.
func (f *TemplateValues) Derive(entries []string) (map[string]string, error) {
	if len(entries) > maxDerived {
		return nil, fmt.Errorf("a job may have %d variables of the form NAME:=TEXT", maxDerived)
	}
	words, values := f.words(), make(map[string]string, len(entries))
	for _, entry := range entries {
		name, template, _ := CutDerived(entry)
		if name == "" || strings.Count(template, "{") > maxTemplateWords {
			return nil, fmt.Errorf("%.40q needs a name, and may have up to %d words in braces", entry, maxTemplateWords)
		}
		parts, known := strings.Split(template, "{"), true
		for i, part := range parts[1:] {
			word, text, closed := strings.Cut(part, "}")
			key, digits, _ := strings.Cut(word, ":")
			width, err := strconv.ParseUint(cmp.Or(digits, "0"), 10, 6)
			value, exists := words[key]
			if !closed || !exists || err != nil {
				return nil, fmt.Errorf("variable %.40s has an unknown word {%.40s}; use one of %s",
					name, word, strings.Join(slices.Sorted(maps.Keys(words)), ", "))
			}
			parts[i+1], known = strings.Repeat("0", max(int(width)-len(value), 0))+value+text, known && value != ""
		}
		if values[name] = ""; known {
			values[name] = strings.Join(parts, "")
		}
	}
	return values, nil
}
