package core

import (
	"time"

	"xce/fsm/model"
)

// Config is a worker's name and options, which are fixed for one run of its agent.
type Config struct {
	Name        string
	Incarnation uint64
	Offer       model.Offer
	// Measured names the resources of the offer that no admin has set. They shrink
	// to what the supervisor has, whose cgroups need not be the agent's.
	Measured         []string
	Socket           string // the agent's API socket, which tasks get in XCE_ADDR
	Program          string // the path of this binary
	Hooks            Hooks
	ScratchDir       string
	BindMode         model.CPUBindMode
	ContainerRuntime string // empty if there is none
}

const (
	defaultHookTimeout    = 5 * time.Minute
	defaultHealthTimeout  = 30 * time.Second
	defaultHealthInterval = time.Minute
)

// Hooks are the paths of the site's own programs, with their time limits. An empty
// path is not run, and a zero duration means the default.
type Hooks struct {
	Prolog, Epilog string
	Timeout        time.Duration

	HealthCheck                   string
	HealthTimeout, HealthInterval time.Duration
}

func (h *Hooks) hasJobHooks() bool { return h.Prolog != "" || h.Epilog != "" }

// Warning names an option that has no effect, or returns "".
func (h *Hooks) Warning() string {
	switch {
	case h.Timeout != 0 && !h.hasJobHooks():
		return "hook-timeout has no effect without a prolog or an epilog"
	case h.HealthTimeout+h.HealthInterval != 0 && h.HealthCheck == "":
		return "health-timeout and health-interval have no effect without a health-check"
	}
	return ""
}
