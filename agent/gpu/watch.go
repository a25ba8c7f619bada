package gpu

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"reflect"
	"time"

	"xce/node/wait"

	"github.com/hashicorp/go-hclog"
)

// Watcher polls a host's GPU drivers.
type Watcher struct {
	Root     string        // "/", except in tests
	File     string        // where ids are kept for the next run of the agent
	Declared []string      // as in Inventory
	Interval time.Duration // between scans
	Timeout  time.Duration // after which a scan counts as stalled
	Log      hclog.Logger

	saved []byte // the last contents of File
}

// savedIDs is what File holds.
type savedIDs struct {
	Boot    string
	Maker   Maker
	Devices []Device
}

// Watch sends the first inventory, and then each one that differs from the last, until ctx ends. It scans in another
// goroutine, since a read from a hung driver or disk may never return.
func (w *Watcher) Watch(ctx context.Context) <-chan Inventory {
	readings, changes := make(chan Inventory), make(chan Inventory)
	go w.poll(ctx, readings)
	go func() {
		var last *Inventory
		for {
			current := Inventory{Declared: w.Declared}
			if last != nil {
				current = *last
			}
			select {
			case current = <-readings:
			case <-time.After(w.Interval + w.Timeout):
				current.Stalled = true
			case <-ctx.Done():
				return
			}
			if reflect.DeepEqual(last, &current) {
				continue
			}
			w.report(last, &current)
			select {
			case changes <- current:
				last = &current
			case <-ctx.Done():
			}
		}
	}()
	return changes
}

func (w *Watcher) poll(ctx context.Context, readings chan<- Inventory) {
	r := root(w.Root)
	boot := r.read("proc/sys/kernel/random/boot_id")
	settled := w.load(boot)
	if settled.Maker == "" && r.hasNVIDIACard() {
		settled.Maker = NVIDIA
	}
	latest := settled.rescan(r)
	for {
		// Accept a change only when two scans agree, so that GPUs which appear together are numbered in order.
		previous, pause := latest, w.Interval/10
		if latest = settled.rescan(r); reflect.DeepEqual(previous, latest) {
			settled, pause = latest, w.Interval
			w.save(savedIDs{boot, settled.Maker, settled.Devices})
			select {
			case readings <- settled:
			case <-ctx.Done():
			}
		}
		if !wait.Sleep(ctx, pause) {
			return
		}
	}
}

// load returns the saved inventory if it is from this boot. No job survives a reboot, so ids then start afresh.
func (w *Watcher) load(boot string) Inventory {
	var last savedIDs
	w.saved, _ = os.ReadFile(w.File)
	if json.Unmarshal(w.saved, &last) != nil || last.Boot != boot {
		last = savedIDs{}
	}
	return Inventory{Maker: last.Maker, Devices: last.Devices, Declared: w.Declared}
}

func (w *Watcher) save(ids savedIDs) {
	text, err := json.Marshal(ids)
	if len(ids.Devices) == 0 || bytes.Equal(text, w.saved) {
		return
	}
	if err == nil {
		err = os.WriteFile(w.File+".new", text, 0o600)
	}
	if err == nil {
		err = os.Rename(w.File+".new", w.File)
	}
	if w.saved = text; err != nil {
		w.Log.Warn("cannot record the ids of the GPUs; drain this host before restarting its agent", "error", err)
	}
}

// report logs what has changed.
func (w *Watcher) report(last, current *Inventory) {
	if last == nil {
		last = &Inventory{}
	}
	switch {
	case current.Stalled:
		w.Log.Warn("the GPU driver does not answer; offering no GPUs until it does")
	case last.Stalled:
		w.Log.Info("the GPU driver answers again")
	}
	for _, d := range current.Devices {
		switch was := last.find(d.ID); {
		case was != nil && was.Lost == d.Lost:
		case d.Lost:
			w.Log.Warn("a GPU is lost, and is no longer offered", "id", d.ID, "address", d.Address, "minor", d.Node.Minor)
		default:
			w.Log.Info("found a GPU", "id", d.ID, "model", d.Model, "address", d.Address, "minor", d.Node.Minor, "mig", d.Instance)
		}
	}
	if current.WithoutNode > last.WithoutNode {
		w.Log.Info("the driver lists GPUs that have no device node; they will be offered once they have", "count", current.WithoutNode)
	}
}
