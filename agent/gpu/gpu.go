// Package gpu finds a host's GPUs, and works out how to deny a job every GPU that it was not given.
//
// A [Watcher] reads the drivers' files and never opens a device. It gives each GPU an id that lasts until the host
// reboots. An [Inventory] is what it has found. The worker derives from that the GPUs that it offers, the devices that
// each run is denied, and each task's variables.
package gpu

import (
	"cmp"
	"slices"
	"strings"
)

// Maker is a GPU's vendor. It is empty if the vendor is not known.
type Maker string

// The vendors whose drivers are read.
const (
	NVIDIA Maker = "NVIDIA"
	AMD    Maker = "AMD"
)

// Number is the major and minor number of a character device.
type Number struct{ Major, Minor uint32 }

func (n Number) compare(other Number) int {
	return cmp.Or(cmp.Compare(n.Major, other.Major), cmp.Compare(n.Minor, other.Minor))
}

// Device is what a job can be given: a GPU, or a MIG instance of one.
type Device struct {
	ID       string
	Address  string `json:",omitempty"` // its PCI address; empty if only its device node was seen
	Node     Number // of /dev/nvidiaN or /dev/dri/renderDN
	HasNode  bool   // that device node exists
	Instance string `json:",omitempty"` // for MIG, "GPU instance/compute instance"
	UUID     string `json:",omitempty"` // of the whole GPU; the driver learns it at first use
	Lost     bool   `json:"-"`          // it was found earlier in this boot, and is gone now

	Model      string   `json:"-"`
	NearCPUs   string   `json:"-"` // the CPUs on its NUMA node, as in 0-15
	ExtraNodes []Number `json:"-"` // the other devices that a job needs: its DRM nodes and MIG capabilities
	AllMIGCaps []Number `json:"-"` // the capability devices of every MIG instance that its GPU could have
	// NumbersUnknown is set if the driver does not give the numbers of all the devices that a job needs.
	NumbersUnknown bool `json:"-"`
}

// Inventory is a host's GPUs at one time. The zero value is a host that has none.
type Inventory struct {
	Maker   Maker
	Devices []Device // in the order in which the vendor's runtime numbers them, followed by the lost ones
	// Declared are the ids that the admin has listed, which are offered whether or not they are found. If it is nil,
	// all the GPUs that are found are offered. If it is empty, xce does not manage GPUs.
	Declared    []string
	WithoutNode int  // how many more GPUs the driver lists that have no device node
	Stalled     bool // the driver does not answer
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

// Missing returns the ids that are not offered because of a fault. MIG instances that an admin has reconfigured do not
// count.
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

// find returns the device that an id names, or nil. An admin may declare a GPU by its UUID, or by a prefix of that.
func (in *Inventory) find(id string) *Device {
	for i := range in.Devices {
		d := &in.Devices[i]
		if d.ID == id || d.Instance == "" && strings.HasPrefix(id, "GPU-") && strings.HasPrefix(d.UUID, id) {
			return d
		}
	}
	return nil
}

// present returns the devices that ids name, without the lost ones.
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
