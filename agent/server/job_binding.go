package server

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"xce/agent/api"
	"xce/fsm/model"
)

const (
	maxThreadsPerCore = 256
	maxMaskDigits     = 2048
)

func confinementOf(word string) (model.Confinement, error) {
	confine, known := map[string]model.Confinement{"": model.ConfineByDefault, "cores": model.ConfineToCores, "none": model.ConfineNone}[word]
	if !known {
		return 0, invalid("cpu_bind must be cores or none, not %.40q", word)
	}
	return confine, nil
}

func mpiOf(word string) (model.MPI, error) {
	mpi, known := map[string]model.MPI{"": model.MPIAuto, "pmi": model.MPIPMI, "pmix": model.MPIPMIx, "none": model.MPINone}[word]
	if !known {
		return 0, invalid("mpi must be pmi, pmix or none, not %.40q", word)
	}
	return mpi, nil
}

func bindingOf(b *api.Binding) (*model.Binding, error) {
	if b == nil {
		return nil, nil
	}
	cpus, cpuErr := bindListOf("CPU", b.CPU, b.CPUList, "auto", "none", "cores", "threads", "sockets", "ldoms", "rank", "rank_ldom",
		"map_cpu", "mask_cpu", "map_ldom", "mask_ldom")
	nodes, memErr := bindListOf("memory", b.Mem, b.MemList, "none", "local", "rank", "map_mem", "mask_mem")
	if b.MemPrefer && (b.Mem == "" || b.Mem == "none") {
		memErr = invalid("memory can prefer only the nodes that it is bound to; bind it, as with local")
	}
	return &model.Binding{
			CPU: b.CPU, CPUList: cpus, Mem: b.Mem, MemList: nodes, MemPrefer: b.MemPrefer,
			ThreadsPerCore: b.ThreadsPerCore, TasksPerCore: b.TasksPerCore, Verbose: b.Verbose,
		}, cmp.Or(cpuErr, memErr, checkRange("the threads for each core", b.ThreadsPerCore, 0, maxThreadsPerCore),
			checkRange("the tasks for each core", b.TasksPerCore, 0, maxThreadsPerCore))
}

// bindListOf vets a kind of binding and its list, which it returns with the repeats written out.
func bindListOf(what, kind string, list []string, kinds ...string) (entries []string, err error) {
	isMap, isMask := strings.HasPrefix(kind, "map_"), strings.HasPrefix(kind, "mask_")
	switch {
	case kind != "" && !slices.Contains(kinds, kind):
		return nil, invalid("the %s binding %.40q is not one of %s", what, kind, strings.Join(kinds, ", "))
	case (isMap || isMask) && len(list) == 0:
		return nil, invalid("the %s binding %s needs a list", what, kind)
	case !isMap && !isMask && len(list) > 0:
		return nil, invalid("only a %s binding by map or mask takes a list", what)
	}
	size := 0
	for _, typed := range list {
		entry, times, repeated := strings.Cut(typed, "*")
		count, err := strconv.ParseUint(times, 10, 31)
		switch {
		case !repeated:
			count = 1
		case err != nil || count == 0:
			return nil, invalid("%.40q in %s: a count from 1 up must follow the *", typed, kind)
		}
		switch size += int(count) * len(entry); {
		case isMap && !isIndex(entry):
			return nil, invalid("%.40q in %s is not a number from 0 to 65535", entry, kind)
		case isMask && !isMaskText(entry):
			return nil, invalid("%.40q in %s is not a hexadecimal mask with a bit set, such as 0xf0", entry, kind)
		case len(entries)+int(count) > api.MaxBindList || size > api.MaxArgsWithEnv/8:
			return nil, invalid("the list of %s may have %d entries, and %d kB", kind, api.MaxBindList, api.MaxArgsWithEnv/8>>10)
		}
		entries = append(entries, slices.Repeat([]string{entry}, int(count))...)
	}
	return entries, nil
}

// isIndex reports whether a text is a small number: decimal, or hexadecimal after 0x.
func isIndex(text string) bool {
	base := 10
	digits, hex := strings.CutPrefix(strings.ToLower(text), "0x")
	if hex {
		base = 16
	}
	_, err := strconv.ParseUint(digits, base, 16)
	return err == nil
}

func isMaskText(text string) bool {
	digits := strings.TrimPrefix(strings.ToLower(text), "0x")
	return len(digits) <= maxMaskDigits && strings.Trim(digits, "0123456789abcdef") == "" && strings.Trim(digits, "0") != ""
}
