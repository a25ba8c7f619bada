package jobspec

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/agent/ulimit"
)

func parseLabel(text string) (map[string]string, error) {
	label, err := parse.Pair(text)
	return map[string]string{label.Key: label.Value}, err
}

func parseResources(text string) (map[string]int64, error) {
	amounts, err := parse.ListOf(parse.Amount)(text)
	resources := map[string]int64{}
	for _, amount := range amounts {
		resources[amount.Name] = amount.N
	}
	return resources, err
}

func parseUlimits(text string) (api.Ulimits, error) {
	limits, err := parse.ListOf(ulimit.Parse)(text)
	return ulimit.Values(limits), err
}

func parseBegin(text string) (*time.Time, error) {
	begin, err := parse.Begin(text, time.Now())
	return &begin, err
}

func parseWarning(text string) (*api.Warning, error) {
	name, duration, found := strings.Cut(text, "@")
	if !found {
		return nil, fmt.Errorf("%.40q is not SIGNAL@DURATION; write it like USR1@90s", text)
	}
	signal, signalErr := parse.Signal(name)
	before, err := parse.PositiveDuration(duration)
	return &api.Warning{Signal: signal, Before: api.SecondsOf(before)}, cmp.Or(signalErr, err)
}

// parseVariable refuses the variables that a worker sets for each task, since the worker would overwrite them.
func parseVariable(text string) (string, error) {
	pair, err := parse.Pair(text)
	switch name := strings.TrimSuffix(pair.Key, ":"); name {
	case "XCE_ADDR", "XCE_ARRAY_INDEX", "XCE_ATTEMPT", "XCE_HOST", "XCE_HOSTS", "XCE_HOST_TASKS",
		"XCE_JOB_ID", "XCE_JOB_NAME", "XCE_QUEUE", "XCE_RANK", "XCE_SLOTS", "XCE_STEP":
		return "", fmt.Errorf("xce sets %s for each task; choose another name", name)
	}
	return text, err
}

func parseMount(text string) (api.Mount, error) {
	parts := append(strings.Split(text, ":"), "", "")
	mount := api.Mount{Source: parts[0], Target: parts[1], ReadOnly: parts[2] == "ro"}
	switch given := len(parts) - 2; {
	case mount.Source == "" || given > 3 || given == 3 && parts[2] != "ro" && parts[2] != "rw":
		return mount, fmt.Errorf("%.80q is not SRC[:DST[:ro]]; write it like /data or /data:/mnt:ro", text)
	case given > 1 && !filepath.IsAbs(mount.Target):
		return mount, fmt.Errorf("in %.80q, DST must be an absolute path; write it like /data:/data:ro", text)
	}
	return mount, nil
}
