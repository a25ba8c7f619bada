package model

import (
	"cmp"
	"slices"
)

// Allocation lists hosts, each with its own amounts.
type Allocation struct {
	Shares []Share
	Pooled Amounts // cluster-wide resources, such as licences
}

// Share is one host's part of an allocation.
type Share struct {
	Host    string
	Tasks   int32
	Amounts Amounts
	Devices []Devices
	Vacated bool // the host has been removed from the cluster

	// A job that names no memory reserves none, and has one of these instead.
	MemCap      int64 `cbor:",omitempty" format:"2"` // the most that its host lets it use
	MemEstimate int64 `cbor:",omitempty" format:"2"` // if nothing caps it, what a limit that comes later counts

	Idle int64 `cbor:",omitempty" format:"2"` // of its slots, those that it holds only so that its cores are its own
}

// UsableSlots returns the slots that the job may run on.
func (s *Share) UsableSlots() int64 { return s.Amounts.Get(Slots) - s.Idle }

// CountedIn returns what the share adds to a limit that matches it.
func (s *Share) CountedIn(limit *Limit) Amounts {
	if unreserved := cmp.Or(s.MemCap, s.MemEstimate); unreserved > 0 {
		if _, limited := limit.Max.Lookup(Mem); limited {
			return s.Amounts.With(Mem, unreserved)
		}
	}
	return s.Amounts
}

// Devices names individual units of a resource, such as GPUs 0 and 3.
type Devices struct {
	Resource string
	IDs      []string
}

// Hosts returns the hosts' names, in rank order.
func (a Allocation) Hosts() []string {
	hosts := make([]string, len(a.Shares))
	for i := range a.Shares {
		hosts[i] = a.Shares[i].Host
	}
	return hosts
}

// MemCap returns the largest cap on memory that it has on any host, or 0.
func (a Allocation) MemCap() (most int64) {
	for i := range a.Shares {
		most = max(most, a.Shares[i].MemCap)
	}
	return most
}

// DevicesOn returns the units of a resource that it holds on a host.
func (a Allocation) DevicesOn(host, resource string) []string {
	for i := range a.Shares {
		if a.Shares[i].Host == host {
			return a.Shares[i].DevicesOf(resource)
		}
	}
	return nil
}

// DevicesOf returns the share's units of a resource.
func (s *Share) DevicesOf(resource string) []string {
	for _, devices := range s.Devices {
		if devices.Resource == resource {
			return devices.IDs
		}
	}
	return nil
}

// Total returns the sum over all hosts, with the cluster-wide resources.
func (a Allocation) Total() Amounts {
	if len(a.Shares) == 1 && len(a.Pooled) == 0 {
		return a.Shares[0].Amounts
	}
	total := a.Pooled
	for i := range a.Shares {
		total = total.Plus(a.Shares[i].Amounts, 1)
	}
	return total
}

// Without returns the allocation with none of one resource.
func (a Allocation) Without(resource string) Allocation {
	out := Allocation{Pooled: a.Pooled}
	for _, share := range a.Shares {
		share.Amounts = share.Amounts.With(resource, 0)
		out.Shares = append(out.Shares, share)
	}
	return out
}

// Vacating returns the allocation with one host marked as removed.
func (a Allocation) Vacating(host string) Allocation {
	a.Shares = slices.Clone(a.Shares)
	for i := range a.Shares {
		a.Shares[i].Vacated = a.Shares[i].Vacated || a.Shares[i].Host == host
	}
	return a
}
