package supervisor

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync"
	"time"

	"xce/agent/internode"
	"xce/agent/supervisor/core"
	"xce/agent/supervisor/pmi"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

const (
	// abortGrace is the least time from SIGTERM to SIGKILL for the ranks of a world that has failed.
	abortGrace = 5 * time.Second
	// stragglerWait is how long ranks wait for the others of their host before the leader is asked whether those still exist.
	stragglerWait = 2 * time.Second
	// sharedMemory is where Open MPI keeps what the ranks of a host share.
	sharedMemory = "/dev/shm"
)

type stepID struct {
	run  model.RunID
	step uint32
}

// mpiHost is the host's MPI worlds. Its lock comes before a world's, and that before the supervisor's.
type mpiHost struct {
	mu       sync.Mutex
	worlds   map[stepID]*world
	meetings map[stepID]*meeting
	calls    chan relayCall
	pmix     pmixListener
}

func (h *mpiHost) relay() chan relayCall {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls == nil {
		h.calls = make(chan relayCall)
	}
	return h.calls
}

// world serves PMI to the tasks that one step has on this host. It costs no call to another host until they use that.
type world struct {
	s       *supervisor
	id      stepID
	alone   bool   // the step has no other host
	local   int    // ranks
	secret  string // known only to its tasks
	folder  string // in sharedMemory; they make it if they need it
	members int    // under the host's lock

	mu       sync.Mutex
	answered *sync.Cond
	pmi      *pmi.World
	running  map[model.TaskID]bool
	used     bool // a rank has spoken
	asking   barrierState
	stopAsk  context.CancelFunc
	failed   bool // its ranks have been told to end
	killed   bool // they had been already, so their ends are no failure of theirs
}

// barrierState is what the leader is asked about.
type barrierState struct {
	round        uint32
	begun, whole bool
}

func (s *supervisor) joinWorld(id model.TaskID, mpi *protocol.MPI) *world {
	h, step := &s.mpi, stepID{id.Run, id.Step}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.worlds == nil {
		h.worlds = map[stepID]*world{}
		h.pmix.listen(s)
		s.scratch.sweep(s.scratch.scripts, sharedMemory)
	}
	w := h.worlds[step]
	if w == nil {
		name := fmt.Sprintf("xce_%d_%d_%d_%d", id.Run.Ref.Job, id.Run.Ref.Elem, id.Run.Serial, id.Step)
		w = &world{
			s: s, id: step, alone: len(mpi.Tasks) == 1, local: int(mpi.Tasks[mpi.Host]), secret: rand.Text(), folder: s.scratch.newName(sharedMemory),
			pmi: pmi.NewWorld(name, mpi.Tasks, int(mpi.Host)), running: map[model.TaskID]bool{}, stopAsk: func() {},
		}
		w.answered, h.worlds[step] = sync.NewCond(&w.mu), w
	}
	w.members++
	return w
}

// serve answers one rank until its socket is closed.
func (w *world) serve(id model.TaskID, socket *os.File) {
	rank := int(id.Rank)
	w.change(func() {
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
			w.change(func() {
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
func (w *world) take(rank int) (data []byte, waits bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for data, waits = w.pmi.Take(rank); waits && len(data) == 0; data, waits = w.pmi.Take(rank) {
		w.answered.Wait()
	}
	return data, waits
}

// change does something under the lock, and then whatever has become due.
func (w *world) change(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
	round, entered := w.pmi.Barrier()
	for ; w.alone && entered == w.local && w.pmi.Failure() == nil; round, entered = w.pmi.Barrier() {
		w.release(nil)
	}
	if w.pmi.Failure() != nil && !w.failed {
		w.failed = true
		for id := range w.running {
			w.terminate(id)
		}
	}
	if now := (barrierState{round, entered > 0 && !w.failed, entered == w.local}); now != w.asking {
		w.stopAsk()
		if w.asking = now; now.begun {
			request := internode.BarrierRequest{Run: w.id.run, Step: w.id.step, Round: round, Partial: !now.whole}
			if now.whole {
				request.Puts = w.pmi.Puts()
			}
			ctx, cancel := context.WithCancel(context.Background())
			w.stopAsk = cancel
			go w.ask(ctx, request)
		}
	}
}

func (w *world) release(puts []byte) {
	w.pmi.Release(puts)
	w.answered.Broadcast()
}

// ask repeats a call until the barrier is passed, or ctx ends because there is another to make.
func (w *world) ask(ctx context.Context, request internode.BarrierRequest) {
	var pause time.Duration
	if request.Partial {
		pause = stragglerWait
	}
	for began := time.Now(); ; pause = backoff(began) + time.Second/50 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		reply := w.s.askLeader(ctx, request)
		if reply == nil {
			continue
		}
		began = time.Now()
		w.change(func() {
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
func (w *world) terminate(id model.TaskID) {
	s := w.s
	s.mu.Lock()
	defer s.mu.Unlock()
	control, _ := s.core.Control(id)
	if w.killed = w.killed || control.Kill; !control.Kill {
		control.Kill, control.Grace = true, max(control.Grace, abortGrace)
		s.stepLocked(core.Ordered{Orders: &protocol.Orders{Control: []protocol.Steer{{ID: id, Control: control}}}})
	}
}

func (w *world) isUsed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.used
}

// leave follows a task's end. It returns the failure that the task is to report, if any.
func (w *world) leave(id model.TaskID, code int32) (failure *pmi.Failure) {
	w.change(func() {
		w.pmi.End(int(id.Rank), code)
		w.answered.Broadcast()
	})
	w.mu.Lock()
	if delete(w.running, id); !w.killed {
		failure = w.pmi.Failure()
	}
	w.mu.Unlock()

	h := &w.s.mpi
	h.mu.Lock()
	w.members--
	last := w.members == 0
	if last {
		delete(h.worlds, w.id)
	}
	h.mu.Unlock()
	if scratch := w.s.scratch; last && w.isUsed() {
		scratch.discard(scratch.scripts.make(func() (string, error) { return w.folder, nil }))
	}
	return failure
}
