package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Facts are what is known of a task only once it is placed. An entry NAME:=TEXT
// in a launch's environment is derived from them: each {word} of TEXT is
// replaced, and {word:8} is padded with zeros to that width. If a word has no
// value, or TEXT is empty, NAME is unset.
type Facts struct {
	Job, Index, Name, Queue string
	Restarts                string // empty in the first attempt
	Execs                   string // how many steps were started within the job before this one

	Hosts, HostCount, HostTasks, HostSlots  string // the job's; lists have commas
	StepHosts, StepHostCount, StepHostTasks string

	Host, HostRank, Slots, MemMB, GPUs, GPUCount string // this host's; it is ranked among the step's
	Rank, LocalRank, LocalRanks                  string
}

func (f *Facts) words() map[string]string {
	return map[string]string{
		"job": f.Job, "index": f.Index, "name": f.Name, "queue": f.Queue, "restarts": f.Restarts, "execs": f.Execs,
		"hosts": f.Hosts, "host_count": f.HostCount, "host_tasks": f.HostTasks, "host_slots": f.HostSlots,
		"step_hosts": f.StepHosts, "step_host_count": f.StepHostCount, "step_host_tasks": f.StepHostTasks,
		"host": f.Host, "host_rank": f.HostRank, "slots": f.Slots, "mem_mb": f.MemMB, "gpus": f.GPUs, "gpu_count": f.GPUCount,
		"rank": f.Rank, "local_rank": f.LocalRank, "local_ranks": f.LocalRanks,
	}
}

// CutDerived splits an entry of an environment, if it is a derived one.
func CutDerived(entry string) (name, template string, derived bool) {
	name, template, _ = strings.Cut(entry, "=")
	name, derived = strings.CutSuffix(name, ":")
	return name, template, derived
}

// Limits on derived variables. One word may stand for thousands of hosts.
const (
	maxDerived       = 256
	maxTemplateWords = 16
)

// Derive returns the values of some derived entries, by name. An unset one is empty.
func (f *Facts) Derive(entries []string) (map[string]string, error) {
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
			parts[i+1], known = fmt.Sprintf("%0*s%s", int(width), value, text), known && value != ""
		}
		if values[name] = ""; known {
			values[name] = strings.Join(parts, "")
		}
	}
	return values, nil
}

// MPIVariables returns what tells MPI's launchers of a job's hosts, each with its
// number of ranks, and has them reach those through "xce job rsh".
func MPIVariables(program string, hosts []string, ranks []int64) map[string]string {
	var colons, spaces []string
	for i, host := range hosts {
		colons, spaces = append(colons, fmt.Sprint(host, ":", ranks[i])), append(spaces, fmt.Sprint(host, " ", ranks[i]))
	}
	variables := map[string]string{
		// Without a file, MPICH takes hosts only in the form that some other scheduler gives them.
		"HYDRA_RMK": "lsf", "LSB_MCPU_HOSTS": strings.Join(spaces, " "),
		"HYDRA_LAUNCHER": "rsh", "HYDRA_LAUNCHER_EXEC": program, "HYDRA_LAUNCHER_EXTRA_ARGS": "job rsh",
		// Ranks get the environment through that. MPICH's own copy would name the first host, and its GPUs.
		"HYDRA_ENV": "none",
	}
	for prefix, runtime := range map[string]string{"OMPI_MCA_": "orte", "PRTE_MCA_": "prte"} { // Open MPI 4, and 5
		variables[prefix+runtime+"_default_dash_host"] = strings.Join(colons, ",")
		variables[prefix+runtime+"_keep_fqdn_hostnames"] = "1"
		variables[prefix+runtime+"_leave_session_attached"] = "1" // what leaves its task behind is killed
		variables[prefix+"plm_rsh_agent"] = program + " job rsh"
		variables[prefix+"plm_rsh_no_tree_spawn"] = "1"
	}
	return variables
}
