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

// record is what File holds.
type record struct {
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
			now := Inventory{Declared: w.Declared}
			if last != nil {
				now = *last
			}
			select {
			case now = <-readings:
			case <-time.After(w.Interval + w.Timeout):
				now.Stalled = true
			case <-ctx.Done():
				return
			}
			if reflect.DeepEqual(last, &now) {
				continue
			}
			w.report(last, &now)
			select {
			case changes <- now:
				last = &now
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
	latest := settled.next(r)
	for {
		// Accept a change only when two scans agree, so that GPUs which appear together are numbered in order.
		previous, pause := latest, w.Interval/10
		if latest = settled.next(r); reflect.DeepEqual(previous, latest) {
			settled, pause = latest, w.Interval
			w.save(record{boot, settled.Maker, settled.Devices})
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
	var last record
	w.saved, _ = os.ReadFile(w.File)
	if json.Unmarshal(w.saved, &last) != nil || last.Boot != boot {
		last = record{}
	}
	return Inventory{Maker: last.Maker, Devices: last.Devices, Declared: w.Declared}
}

func (w *Watcher) save(ids record) {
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
func (w *Watcher) report(last, now *Inventory) {
	if last == nil {
		last = &Inventory{}
	}
	switch {
	case now.Stalled:
		w.Log.Warn("the GPU driver does not answer; offering no GPUs until it does")
	case last.Stalled:
		w.Log.Info("the GPU driver answers again")
	}
	for _, d := range now.Devices {
		switch was := last.find(d.ID); {
		case was != nil && was.Lost == d.Lost:
		case d.Lost:
			w.Log.Warn("a GPU is lost, and is no longer offered", "id", d.ID, "address", d.Address, "minor", d.Node.Minor)
		default:
			w.Log.Info("found a GPU", "id", d.ID, "model", d.Model, "address", d.Address, "minor", d.Node.Minor, "mig", d.Instance)
		}
	}
	if now.WithoutNode > last.WithoutNode {
		w.Log.Info("the driver lists GPUs that have no device node; they will be offered once they have", "count", now.WithoutNode)
	}
}
