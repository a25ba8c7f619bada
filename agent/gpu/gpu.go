// Package gpu finds a host's GPUs, and says how to keep a job to its own.
//
// A [Watcher] reads the drivers' files and never opens a device. It gives each GPU an id that
// lasts until the host reboots. An [Inventory] is what it has found: from that follow the
// worker's offer, the devices that a run is denied, and the variables of a task.
package gpu

import (
	"cmp"
	"slices"
	"strings"
)

// Maker says whose driver and runtime serve a GPU. It is empty if that is not known.
type Maker string

// The makers whose drivers are read.
const (
	NVIDIA Maker = "NVIDIA"
	AMD    Maker = "AMD"
)

// Number is a character device's.
type Number struct{ Major, Minor uint32 }

func (n Number) compare(other Number) int {
	return cmp.Or(cmp.Compare(n.Major, other.Major), cmp.Compare(n.Minor, other.Minor))
}

// Device is what a job can be given: a GPU, or a MIG instance of one.
type Device struct {
	ID       string
	Address  string `json:",omitempty"` // where the driver lists it; empty if only its node was seen
	Node     Number // of /dev/nvidiaN or /dev/dri/renderDN
	HasNode  bool
	Instance string `json:",omitempty"` // GPU instance/compute instance
	UUID     string `json:",omitempty"` // its GPU's, which the driver learns at first use
	Lost     bool   `json:"-"`

	Model    string   `json:"-"`
	NearCPUs string   `json:"-"`
	Needs    []Number `json:"-"` // besides Node: its DRM nodes and MIG capabilities
	Siblings []Number `json:"-"` // the capabilities of every instance that its GPU could have
	// Unnumbered is set if the driver does not give the numbers of all that it needs.
	Unnumbered bool `json:"-"`
}

// Inventory is a host's GPUs at one time. The zero value is a host that has none.
type Inventory struct {
	Maker   Maker
	Devices []Device // in the order in which the maker's runtime counts them, and then the lost
	// Declared are the ids to offer, found or not. If nil, all that are found are offered.
	// If empty, GPUs are left alone.
	Declared []string
	Nodeless int  // how many more the driver lists, which have no device node
	Stalled  bool // the driver does not answer
}

// Managed reports whether jobs are to be kept from GPUs that they were not given.
func (in *Inventory) Managed() bool {
	if in.Declared != nil {
		return len(in.Declared) > 0
	}
	return in.Maker != "" || in.Stalled
}

// Offered returns the ids that jobs may be given.
func (in *Inventory) Offered() []string {
	if in.Stalled {
		return nil
	}
	return slices.DeleteFunc(in.ids(), func(id string) bool {
		device := in.find(id)
		return device != nil && device.Lost
	})
}

// Missing returns the ids that a fault keeps from jobs. A card whose MIG instances were changed has none.
func (in *Inventory) Missing() (ids []string) {
	for _, id := range in.ids() {
		device := in.find(id)
		sameCard := func(other Device) bool { return !other.Lost && other.Address != "" && other.Address == device.Address }
		if in.Stalled || device != nil && device.Lost && !slices.ContainsFunc(in.Devices, sameCard) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (in *Inventory) ids() (ids []string) {
	if ids = slices.Clone(in.Declared); ids == nil {
		for i := range in.Devices {
			ids = append(ids, in.Devices[i].ID)
		}
		slices.SortFunc(ids, byNumber)
	}
	return ids
}

func byNumber(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// find returns the device that an id names, or nil. An admin may declare a GPU by its UUID, or the start of that.
func (in *Inventory) find(id string) *Device {
	for i := range in.Devices {
		d := &in.Devices[i]
		if d.ID == id || d.Instance == "" && strings.HasPrefix(id, "GPU-") && strings.HasPrefix(d.UUID, id) {
			return d
		}
	}
	return nil
}

// present returns the devices that some ids name, and that are not lost.
func (in *Inventory) present(ids []string) (devices []*Device) {
	for _, id := range ids {
		if device := in.find(id); device != nil && !device.Lost {
			devices = append(devices, device)
		}
	}
	return devices
}

// NearCPUs lists the CPUs that are nearest to some GPUs.
func (in *Inventory) NearCPUs(ids []string) string {
	var lists []string
	for _, device := range in.present(ids) {
		if device.NearCPUs != "" && !slices.Contains(lists, device.NearCPUs) {
			lists = append(lists, device.NearCPUs)
		}
	}
	return strings.Join(lists, ",")
}
