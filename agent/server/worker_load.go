package server

import (
	"math"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/fsm/model"
	"xce/fsm/state"
)

func listWorkers(c *call, view *state.State, _ api.None) ([]api.Worker, error) {
	workers := describe.Workers(view)
	for i := range workers {
		c.server.addLoad(&workers[i])
	}
	return workers, nil
}

// addLoad adds what only the leader's memory holds of a worker.
func (s *Server) addLoad(worker *api.Worker) {
	if load := s.Dispatcher.Samples(worker.Name).Load; load != nil && worker.State != model.Unavail && worker.State != model.Reconciling {
		worker.Load = &api.HostLoad{Average: float64(load.Average) / 100, FreeMem: int64(min(load.FreeMem, math.MaxInt64))}
	}
}
