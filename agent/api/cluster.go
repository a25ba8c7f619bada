package api

import (
	"time"
)

// Cluster describes the controllers, and counts the workers.
type Cluster struct {
	Leader      string              `json:"leader"`
	Controllers []Controller        `json:"controllers"`
	Workers     map[WorkerState]int `json:"workers"`
	Resources   map[string]Resource `json:"resources"` // the cluster-wide ones, such as licences
}

// Controller describes one member of Raft.
type Controller struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Voter   bool   `json:"voter"`
	Alive   bool   `json:"alive"`
	Version string `json:"version"`
	Fault   string `json:"fault,omitempty"` // why it cannot do its part, though its agent runs
}

// JoinRequest moves the local agent into another cluster.
type JoinRequest struct {
	Addresses []string `json:"addresses"`
	Token     string   `json:"token"`
}

// Membership is what a node has become.
type Membership struct {
	Name    string `json:"name"`
	Role    Role   `json:"role"`
	Address string `json:"address"`
}

// LeaveRequest takes the local agent out of its cluster, into a new one of its own.
type LeaveRequest struct {
	Force bool `json:"force,omitempty"` // though jobs run on it
}

// RemoveRequest takes a worker or a controller out of the cluster.
type RemoveRequest struct {
	Name  string `json:"name"`
	Force bool   `json:"force,omitempty"` // though it is in contact and jobs run on it
}

// Checkup is the outcome of checking a cluster.
type Checkup struct {
	Nodes    int       `json:"nodes"`
	Findings []Finding `json:"findings"`
}

// Finding is one thing that is wrong.
type Finding struct {
	Check   string `json:"check"`
	Node    string `json:"node"` // empty for the cluster as a whole
	Problem string `json:"problem"`
	Advice  string `json:"advice"`
}

// Authority is the cluster's certificate authority. It is no secret.
type Authority struct {
	PEM string `json:"pem"`
}

// HistoryRequest asks how busy the cluster has been.
type HistoryRequest struct {
	Span Seconds `json:"span,omitempty"` // how far back; an hour by default, and a week at most
}

// History holds samples, the oldest first. Those that the leader did not take are missing.
type History struct {
	Step    Seconds  `json:"step"`
	Samples []Sample `json:"samples"`
}

// Sample is the mean over one step. It counts jobs and array elements.
type Sample struct {
	Time    time.Time `json:"time"`
	Waiting int64     `json:"waiting"`
	Running int64     `json:"running"`
	Slots   Resource  `json:"slots"`
	Mem     Resource  `json:"mem"`
	GPU     Resource  `json:"gpu"`
}
