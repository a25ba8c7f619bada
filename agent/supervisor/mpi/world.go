package mpi

import (
	"context"
	"os"
	"sync"
	"time"

	"xce/agent/internode"
	"xce/agent/supervisor/clock"
	"xce/agent/supervisor/pmi"
	"xce/fsm/model"
	"xce/node/wait"
)

const (
	// stragglerTimeout is how long ranks wait at a barrier for this host's other ranks, before the leader is asked
	// whether those still exist.
	stragglerTimeout = 2 * time.Second
	// sharedMemory is where Open MPI keeps the files that the ranks of a host share.
	sharedMemory = "/dev/shm"
)

// World serves PMI to the tasks that one step has on this host. It calls no other host until a task uses PMI.
type World struct {
	host       *Host
	id         stepID
	OneHost    bool   // the step has no other host
	LocalRanks int    // ranks on this host
	Secret     string // the world's PMIx namespace, known only to its tasks
	Folder     string // a path in sharedMemory; the tasks create it if they need it
	members    int    // tasks that have joined; guarded by Host.mu

	mu         sync.Mutex
	answered   *sync.Cond
	pmi        *pmi.World
	running    map[model.TaskID]bool
	used       bool         // a rank has sent a PMI message
	pending    barrierState // the barrier that callUntilPassed is working on
	cancelCall context.CancelFunc
	failed     bool // the world has failed, and its ranks have been killed
	killed     bool // a rank was already being killed then, so the failure is not reported
}

// barrierState is this host's progress at a barrier.
type barrierState struct {
	round           uint32
	begun, complete bool // some, or all, of this host's ranks have entered it
}

// Serve starts a goroutine that answers one rank until its socket is closed.
func (w *World) Serve(id model.TaskID, socket *os.File) {
	rank := int(id.Rank)
	w.update(func() {
		if w.running[id] = true; w.failed {
			w.terminate(id)
		}
	})
	go func() {
		for buffer := make([]byte, 2048); ; {
			n, err := socket.Read(buffer)
			if err != nil {
				return
			}
			w.update(func() {
				if w.used = true; w.running[id] && w.pmi.Receive(rank, buffer[:n]) {
					w.answered.Broadcast()
				}
			})
			for data, waits := w.take(rank); len(data) > 0; data, waits = w.take(rank) {
				if _, err := socket.Write(data); err != nil {
					return
				}
				if !waits {
					break
				}
			}
		}
	}()
}

// take waits for the replies to a rank, if any are due. waits says that more will follow.
func (w *World) take(rank int) (data []byte, waits bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for data, waits = w.pmi.Take(rank); waits && len(data) == 0; data, waits = w.pmi.Take(rank) {
		w.answered.Wait()
	}
	return data, waits
}

// update calls do under the lock, and then acts on the new state: it releases a barrier, kills the ranks of a failed
// world, or calls the leader.
func (w *World) update(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
	round, entered := w.pmi.Barrier()
	for ; w.OneHost && entered == w.LocalRanks && w.pmi.Failure() == nil; round, entered = w.pmi.Barrier() {
		w.release(nil)
	}
	if w.pmi.Failure() != nil && !w.failed {
		w.failed = true
		for id := range w.running {
			w.terminate(id)
		}
	}
	if now := (barrierState{round, entered > 0 && !w.failed, entered == w.LocalRanks}); now != w.pending {
		w.cancelCall()
		if w.pending = now; now.begun {
			request := internode.BarrierRequest{Run: w.id.run, Step: w.id.step, Round: round, Partial: !now.complete}
			if now.complete {
				request.Puts = w.pmi.Puts()
			}
			ctx, cancel := context.WithCancel(context.Background())
			w.cancelCall = cancel
			go w.callUntilPassed(ctx, request)
		}
	}
}

func (w *World) release(puts []byte) {
	w.pmi.Release(puts)
	w.answered.Broadcast()
}

// callUntilPassed repeats a barrier request until the barrier is passed, or until ctx ends because a newer request
// replaces it.
func (w *World) callUntilPassed(ctx context.Context, request internode.BarrierRequest) {
	var pause time.Duration
	if request.Partial {
		pause = stragglerTimeout
	}
	for began := time.Now(); wait.Sleep(ctx, pause); pause = clock.Backoff(began) + time.Second/50 {
		reply := w.host.callLeader(ctx, request)
		if reply == nil {
			continue
		}
		began = time.Now()
		w.update(func() {
			switch {
			case ctx.Err() != nil:
			case reply.Passed && !request.Partial:
				w.release(reply.Puts)
			case reply.Failure != "":
				w.pmi.Fail(1, reply.Failure)
			}
		})
	}
}

// terminate kills a rank of a world that has failed. The leader kills the other hosts' ranks once it learns of the
// failure.
func (w *World) terminate(id model.TaskID) {
	w.killed = w.host.kill(id) || w.killed
}

// Size returns the number of ranks on all hosts.
func (w *World) Size() int { return w.pmi.Size() }

// Used reports whether a rank has sent a PMI message.
func (w *World) Used() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.used
}

// Leave records a task's end. It returns the failure that the task is to report, if any.
func (w *World) Leave(id model.TaskID, code int32) (failure *pmi.Failure) {
	w.update(func() {
		w.pmi.End(int(id.Rank), code)
		w.answered.Broadcast()
	})
	w.mu.Lock()
	if delete(w.running, id); !w.killed {
		failure = w.pmi.Failure()
	}
	w.mu.Unlock()

	h := w.host
	h.mu.Lock()
	w.members--
	last := w.members == 0
	if last {
		delete(h.worlds, w.id)
	}
	h.mu.Unlock()
	if last && w.Used() {
		h.scratch.Remove(w.Folder)
	}
	return failure
}
