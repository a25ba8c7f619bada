package model

import "slices"

// Role is what a certificate or token entitles its holder to be.
type Role string

// The roles.
const (
	RoleController Role = "controller"
	RoleWorker     Role = "worker"
	RoleClient     Role = "client"
)

// Node is a member of the cluster.
type Node struct {
	Name    string
	ID      string // random, and in its certificate; tells apart two hosts with one name
	Role    Role
	Addr    string
	Format  uint8  // the newest log format that it can read
	Version string `cbor:",omitempty"` // of its binary
	Expires Time   `cbor:",omitempty"` // when its certificate does, once it has announced itself
}

// MaxDevices is the most units of one resource that a worker may hand out by index.
const MaxDevices = 1024

// Offer is a worker's resources, labels and health, as it reports them.
type Offer struct {
	Capacity    Amounts
	Devices     []Devices // for the resources that are handed out by index
	Labels      []Label   // sorted
	OnlyUID     uint32    // an agent that is not root runs only its own user's jobs
	Unenforced  []string  // the kinds of isolation that the host lacks, in words
	Hooked      bool      `cbor:",omitempty"`        // it has a prolog or an epilog
	HealthError string    `cbor:"Ailment,omitempty"` // why its health check fails, if it does

	// Format is the lower of its agent's and its supervisor's; 0 stands for Format1.
	Format uint8 `cbor:",omitempty" format:"2"`
	// Fault is why it can launch nothing, such as a hung disk. It keeps trying, and clears that itself.
	Fault string `cbor:",omitempty" format:"2"`
	// SupervisorSilent says that the Fault is a supervisor that does not answer.
	SupervisorSilent bool `cbor:",omitempty" format:"2"`

	Topology   Topology `cbor:",omitzero" format:"2"`
	Containers bool     `cbor:",omitempty" format:"2"` // it has a runtime
	LostGPUs   []string `cbor:",omitempty" format:"2"` // the ids of those that it should offer, and cannot
}

// Equal reports whether two offers are the same.
func (o *Offer) Equal(other *Offer) bool {
	return slices.Equal(o.Capacity, other.Capacity) && slices.Equal(o.Labels, other.Labels) &&
		o.OnlyUID == other.OnlyUID && slices.Equal(o.Unenforced, other.Unenforced) &&
		o.Hooked == other.Hooked && o.HealthError == other.HealthError && o.Format == other.Format && o.Fault == other.Fault &&
		o.SupervisorSilent == other.SupervisorSilent && o.Topology == other.Topology && o.Containers == other.Containers && slices.Equal(o.LostGPUs, other.LostGPUs) &&
		slices.EqualFunc(o.Devices, other.Devices, func(a, b Devices) bool {
			return a.Resource == b.Resource && slices.Equal(a.IDs, b.IDs)
		})
}

// Worker is a node that runs tasks.
type Worker struct {
	Name string
	Offer

	Joined      Time // a run that started before this was on another host of the same name
	Boot        string
	Incarnation uint64
	Sequence    uint64 // of the last report that was logged

	// Epoch is the log index at which it joined, was last found absent, or got a
	// new leader. An Absent or Lose command applies only in the epoch that it names.
	Epoch    uint64
	Reported bool // to this leader, since it was last away
	Absent   bool // it left, or has stopped calling
	// StraysSince, unless 0, is the log index since which it may be running tasks
	// that are not assigned to it.
	StraysSince uint64 `cbor:"Doubt"`

	Draining        bool
	DrainReason     string
	DrainedByHealth bool `cbor:"Ailing,omitempty"` // it is drained only for its HealthError or Fault, and resumes when that ends
	// DrainedFor is the cause of a drain that an admin must end. Read it with state.DrainCause.
	DrainedFor DrainCause `cbor:",omitempty" format:"2"`

	Failures []UserFailures `cbor:",omitempty" format:"2"` // by uid
}

// DrainCause says what has drained a worker.
type DrainCause uint8

// The causes.
const (
	DrainedByAdmin DrainCause = iota + 1
	DrainedForLaunch
	DrainedForHook
)

// Expected reports whether the worker is thought to be there, but has yet to report.
func (w *Worker) Expected() bool { return !w.Reported && !w.Absent }

// Has reports whether the worker carries a label.
func (w *Worker) Has(label Label) bool { return slices.Contains(w.Labels, label) }

// WorkerState is what a user sees of a worker. It is derived, never stored.
type WorkerState string

// The worker states.
const (
	WorkerOK    WorkerState = "OK"
	Reconciling WorkerState = "RECONCILING"
	Unavail     WorkerState = "UNAVAIL"
	Draining    WorkerState = "DRAINING"
	Drained     WorkerState = "DRAINED"
)

// Caller is who gave a command.
type Caller struct {
	Name   string
	UID    uint32
	Groups []string // those of the caller's groups that the policy names
	Admin  bool

	// For the audit trail.
	Via   string `cbor:",omitempty"` // the node that the request came to
	Token string `cbor:",omitempty"` // the id of the token that came with it
}

// Owns reports whether the caller may control a job and see its private parts.
func (c *Caller) Owns(job *Job) bool { return c.Admin || c.UID == job.Request.UID }
