package model

import (
	"cmp"
	"slices"
)

// Allocation is the resources that a run holds: a share of each of its hosts, and any cluster-wide ones.
type Allocation struct {
	Shares []Share
	Pooled Amounts // cluster-wide resources, such as licences
}

// Share is one host's part of an allocation.
type Share struct {
	Host        string
	Tasks       int32
	Amounts     Amounts
	Devices     []Devices
	HostRemoved bool `cbor:"Vacated"` // the host has been removed from the cluster

	// A job that does not specify memory reserves none. Its share has one of these two instead.
	MemCap      int64 `cbor:",omitempty" format:"2"` // the most memory that the job may use on this host
	MemEstimate int64 `cbor:",omitempty" format:"2"` // set if there is no cap; a memory limit added later counts this amount

	PaddingSlots int64 `cbor:"Idle,omitempty" format:"2"` // slots that only round the share up to whole cores; no task runs on them
}

// UsableSlots returns the slots that the job may run on.
func (s *Share) UsableSlots() int64 { return s.Amounts.Get(Slots) - s.PaddingSlots }

// CountedIn returns the amounts that a matching limit counts for the share. They include a memory cap or estimate.
func (s *Share) CountedIn(limit *Limit) Amounts {
	if capOrEstimate := cmp.Or(s.MemCap, s.MemEstimate); capOrEstimate > 0 {
		if _, limited := limit.Max.Lookup(Mem); limited {
			return s.Amounts.With(Mem, capOrEstimate)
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

// MemCap returns the largest memory cap among the shares, or 0.
func (a Allocation) MemCap() (most int64) {
	for i := range a.Shares {
		most = max(most, a.Shares[i].MemCap)
	}
	return most
}

// DevicesOn returns the ids of a resource's devices that the allocation holds on a host.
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

// WithHostRemoved returns a copy in which one host is marked as removed from the cluster.
func (a Allocation) WithHostRemoved(host string) Allocation {
	a.Shares = slices.Clone(a.Shares)
	for i := range a.Shares {
		a.Shares[i].HostRemoved = a.Shares[i].HostRemoved || a.Shares[i].Host == host
	}
	return a
}
