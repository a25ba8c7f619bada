package state

import "xce/fsm/model"

// Prefixes of the DrainReason of a worker whose prolog, epilog or health check failed. The worker's own message follows.
const (
	HookFailed  = "hook failed: "
	checkFailed = "health check failed: "
)

// addHookStep gives a new run a task on each of its hosts that has a prolog or an epilog.
func (s *State) addHookStep(run *model.Run) {
	var sharesWithHooks []int32
	for i := range run.Allocation.Shares {
		if s.Host(run.Allocation.Shares[i].Host).HasHooks {
			sharesWithHooks = append(sharesWithHooks, int32(i))
		}
	}
	if run.PendingPrologs = int32(len(sharesWithHooks)); run.PendingPrologs > 0 {
		s.createStep(run, &model.Step{Number: model.HookStep, Shares: sharesWithHooks})
	}
}

// notePrologSuccess records that one host's prolog has succeeded. After the last one it updates Issued in the run's tasks,
// since only now are they sent to workers.
func (s *State) notePrologSuccess(ref model.Ref) {
	run := s.editRun(ref, func(run *model.Run) {
		if run.PendingPrologs--; run.PendingPrologs == 0 {
			run.PrologTime = run.RunTime(s.Now)
		}
	})
	if run.PendingPrologs > 0 || run.Disposition != model.Undecided {
		return
	}
	for number := range run.Steps {
		for rank, share := range s.Step(ref, number).Shares {
			host, id := run.Allocation.Shares[share].Host, model.TaskID{Run: run.ID, Step: number, Rank: uint32(rank)}
			if task := s.Task(host, id); task != nil {
				s.putTask(&model.Task{Host: host, ID: id, Issued: s.Index, Stuck: task.Stuck, PreparesImage: task.PreparesImage})
				s.notifyWorker(host)
			}
		}
	}
}

// drainByHealth drains a worker for as long as its health check fails, or the worker reports that it cannot launch tasks. A drain for any
// other cause is left as it is.
func drainByHealth(worker *model.Worker) {
	if worker.Draining && !worker.DrainedByHealth {
		return
	}
	worker.DrainedByHealth = worker.HealthError != "" || worker.Fault != ""
	worker.Draining, worker.DrainReason = worker.DrainedByHealth, ""
	if worker.Fault != "" {
		worker.DrainReason = CannotLaunch + worker.Fault
	} else if worker.DrainedByHealth {
		worker.DrainReason = checkFailed + worker.HealthError
	}
}
