package sched

import (
	"xce/fsm/model"
	"xce/fsm/state"
)

// HasRoom reports whether what is free now would hold a request. It takes no account of the jobs that wait.
func HasRoom(view *state.State, request *model.Request) bool {
	found := fit(request, site{&view.Ledger, view.Now})
	return found.ok()
}
