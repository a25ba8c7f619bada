package launch

import (
	"strings"

	"xce/agent/api"
	"xce/agent/ulimit"
)

// propagate gives a command this process's soft limits. Those that --propagate
// asks for count as named, so a host says when it cannot grant one, as Slurm does.
func (o *options) propagate(command *api.Command) {
	own := ulimit.Values(ulimit.Inherited())
	if !o.Has("propagate") {
		command.InheritedUlimits = own
		return
	}
	command.Ulimits = read(o, "propagate", func(list string) (map[string]int64, error) {
		switch strings.ToUpper(list) {
		case "", "ALL":
			return own, nil
		case "NONE":
			return nil, nil
		}
		chosen := map[string]int64{}
		for cmdLine := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
			name, err := ulimit.Name(cmdLine)
			if err != nil {
				return nil, err
			}
			chosen[name] = own[name]
		}
		return chosen, nil
	})
}
