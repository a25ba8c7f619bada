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
)

const (
	// stragglerWait is how long ranks wait for the others of their host before the leader is asked whether those still exist.
	stragglerWait = 2 * time.Second
	// sharedMemory is where Open MPI keeps what the ranks of a host share.
	sharedMemory = "/dev/shm"
)

// World serves PMI to the tasks that one step has on this host. It costs no call to another host until they use that.
type World struct {
	host       *Host
	id         stepID
	OneHost    bool   // the step has no other host
	LocalRanks int    // ranks on this host
	Secret     string // known only to its tasks
	Folder     string // in sharedMemory; they make it if they need it
	members    int    // under the host's lock

	mu         sync.Mutex
	answered   *sync.Cond
	pmi        *pmi.World
	running    map[model.TaskID]bool
	used       bool // a rank has sent a PMI message
	pending    barrierState
	cancelCall context.CancelFunc
	failed     bool // its ranks have been told to end
	killed     bool // they had been already, so their ends are no failure of theirs
}

// barrierState is what the leader is asked about.
type barrierState struct {
	round           uint32
	begun, complete bool
}

// Serve answers one rank until its socket is closed.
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

// take waits for a rank's answers, if it is owed any.
func (w *World) take(rank int) (data []byte, waits bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for data, waits = w.pmi.Take(rank); waits && len(data) == 0; data, waits = w.pmi.Take(rank) {
		w.answered.Wait()
	}
	return data, waits
}

// update does something under the lock, and then whatever has become due.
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

// callUntilPassed repeats a call until the barrier is passed, or ctx ends because there is another to make.
func (w *World) callUntilPassed(ctx context.Context, request internode.BarrierRequest) {
	var pause time.Duration
	if request.Partial {
		pause = stragglerWait
	}
	for began := time.Now(); ; pause = clock.Backoff(began) + time.Second/50 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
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

// terminate ends a rank of a world that has failed. The leader has those of other hosts killed once it learns of that.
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

// Leave follows a task's end. It returns the failure that the task is to report, if any.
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
