package worker

import (
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// mpiVariables lets mpirun, in the command of a job of several tasks, start a
// rank for each task or else for each slot. Later steps keep what their caller has.
func (w *Identity) mpiVariables(id model.TaskID, setting *model.Placement, inherited bool) map[string]string {
	several := len(setting.Hosts) > 1 || setting.Share.Tasks > 1
	if id.Step > 0 || !several && !inherited {
		return map[string]string{}
	}
	ranks := make([]int64, len(setting.Hosts))
	copy(ranks, setting.HostSlots)
	for i, tasks := range setting.HostTasks {
		if setting.ByTask {
			ranks[i] = int64(tasks)
		}
	}
	variables := model.MPIVariables(w.Program, setting.Hosts, ranks)
	for name, value := range variables {
		// The kernel refuses to start a process that has a longer one.
		if !several || len(value) > maxVariable {
			variables[name] = ""
		}
	}
	return variables
}

const maxVariable = 127 << 10

func (w *Identity) spellMPI(*protocol.Process, *model.Placement, *model.StepLaunch) {}
