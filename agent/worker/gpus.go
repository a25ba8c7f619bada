package worker

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"xce/agent/gpu"
	"xce/fsm/model"
)

const (
	gpuInterval = 2 * time.Second
	// A driver that is starting several GPUs takes a while to answer.
	gpuTimeout = 30 * time.Second
	// firstInventoryTimeout is how long a new agent's first call waits for the driver, while leases run out.
	firstInventoryTimeout = time.Second

	unfencedGPUs = "access to GPUs"
)

// gpus is what a core knows of the host's GPUs.
type gpus struct {
	gpu.Inventory
	hostFences bool
	oldLeader  bool // it tells a task's GPUs, but not its run's
}

func (g *gpus) canFence(ids []string) bool { return g.hostFences && !g.oldLeader && g.CanFence(ids) }

// SetGPUs records the GPUs that the driver lists.
func (c *Core) SetGPUs(inventory gpu.Inventory) {
	c.gpus.Inventory, c.dirty = inventory, true
	c.offerGPUs()
}

func (c *Core) noteLeaderFormat(format uint8) {
	if old := format < model.Format2; old != c.gpus.oldLeader {
		before := c.offer
		c.gpus.oldLeader = old
		c.offerGPUs()
		c.dirty = c.dirty || !before.Equal(&c.offer)
	}
}

// offerGPUs brings the offer up to date. It changes no list in place, since calls share them.
func (c *Core) offerGPUs() {
	ids := c.gpus.Offered()
	c.offer = withDevices(c.offer, model.GPU, ids)
	c.offer.LostGPUs = c.gpus.Missing()

	c.offer.Labels = slices.Clone(c.self.Offer.Labels)
	for _, label := range c.gpus.Labels() {
		if !slices.ContainsFunc(c.self.Offer.Labels, func(given model.Label) bool { return given.Key == label.Key }) {
			c.offer.Labels = append(c.offer.Labels, label)
		}
	}
	slices.SortFunc(c.offer.Labels, model.Label.Compare)

	c.offer.Unenforced = slices.DeleteFunc(slices.Clone(c.offer.Unenforced), func(what string) bool { return what == unfencedGPUs })
	if len(ids) > 0 && !c.gpus.canFence(ids) {
		c.offer.Unenforced = append(c.offer.Unenforced, unfencedGPUs)
	}
}

// watchGPUs follows the driver until ctx ends.
func (w *Worker) watchGPUs(ctx context.Context) {
	if w.core.gpus.Declared != nil && !w.core.gpus.Managed() {
		return
	}
	watcher := gpu.Watcher{
		Root: "/", File: filepath.Join(w.config.Dir, "gpus.json"), Declared: w.core.gpus.Declared,
		Interval: gpuInterval, Timeout: gpuTimeout, Log: w.config.Log,
	}
	w.gpus = watcher.Watch(ctx)
	select {
	case inventory := <-w.gpus:
		w.core.SetGPUs(inventory)
	case <-time.After(firstInventoryTimeout):
		w.core.SetGPUs(gpu.Inventory{Declared: watcher.Declared, Stalled: true})
	}
}
