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
	// sharedMemoryDir is where Open MPI keeps the files that the ranks of a host share.
	sharedMemoryDir = "/dev/shm"
)

// World serves PMI to the tasks that one step has on this host. It calls no other host until a task uses PMI.
type World struct {
	host       *Host
	id         stepID
	OneHost    bool   // the step has no other host
	LocalRanks int    // ranks on this host
	Secret     string // the world's PMIx namespace, known only to its tasks
	Folder     string // a path in sharedMemoryDir; the tasks create it if they need it
	joined     int    // tasks that have joined and not left; guarded by Host.mu

	mu            sync.Mutex
	answered      *sync.Cond // broadcast when a blocked rank may have a reply
	pmi           *pmi.World
	running       map[model.TaskID]bool
	used          bool               // a rank has sent a PMI message
	pending       barrierState       // the barrier that callUntilPassed is working on
	cancelCall    context.CancelFunc // stops callUntilPassed
	failed        bool               // the world has failed, and its ranks have been killed
	killedEarlier bool               // a rank was already being killed when the world failed, so the failure is not reported
}

// barrierState is this host's progress at a barrier.
type barrierState struct {
	round                   uint32
	someEntered, allEntered bool // of this host's ranks
}

// Serve starts a goroutine that answers one rank until its socket is closed.
func (w *World) Serve(id model.TaskID, socket *os.File) {
	rank := int(id.Rank)
	w.update(func() {
		if w.running[id] = true; w.failed {
			w.killRank(id)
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
			for data, waits := w.awaitReplies(rank); len(data) > 0; data, waits = w.awaitReplies(rank) {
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

// awaitReplies waits for the replies to a rank, if any are due. waits says that more will follow.
func (w *World) awaitReplies(rank int) (data []byte, waits bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for data, waits = w.pmi.Take(rank); waits && len(data) == 0; data, waits = w.pmi.Take(rank) {
		w.answered.Wait()
	}
	return data, waits
}

// update calls do under the lock, and then acts on the new state: it releases a barrier, kills the ranks of a failed
// world, or sends a barrier request to the leader.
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
			w.killRank(id)
		}
	}
	if now := (barrierState{round, entered > 0 && !w.failed, entered == w.LocalRanks}); now != w.pending {
		w.cancelCall()
		if w.pending = now; now.someEntered {
			request := internode.BarrierRequest{Run: w.id.run, Step: w.id.step, Round: round, Partial: !now.allEntered}
			if now.allEntered {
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

// killRank kills a rank of a world that has failed. The leader kills the other hosts' ranks once it learns of the
// failure.
func (w *World) killRank(id model.TaskID) {
	w.killedEarlier = w.host.kill(id) || w.killedEarlier
}

// Size returns the number of ranks on all hosts.
func (w *World) Size() int { return w.pmi.Size() }

// Used reports whether a rank has sent a PMI message.
func (w *World) Used() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.used
}

// Leave records that a task has exited. It returns the failure that the task is to report, if any.
func (w *World) Leave(id model.TaskID, code int32) (failure *pmi.Failure) {
	w.update(func() {
		w.pmi.End(int(id.Rank), code)
		w.answered.Broadcast()
	})
	w.mu.Lock()
	if delete(w.running, id); !w.killedEarlier {
		failure = w.pmi.Failure()
	}
	w.mu.Unlock()

	h := w.host
	h.mu.Lock()
	w.joined--
	last := w.joined == 0
	if last {
		delete(h.worlds, w.id)
	}
	h.mu.Unlock()
	if last && w.Used() {
		h.scratch.Remove(w.Folder)
	}
	return failure
}
