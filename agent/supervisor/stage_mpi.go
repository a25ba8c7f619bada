package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
	"xce/agent/supervisor/core"
	"xce/agent/supervisor/mpi"
	"xce/agent/supervisor/openmpi"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/scratch"
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// mpiTask is the state of a task that is an MPI rank, or may run mpirun.
type mpiTask struct {
	hostfile *scratch.Folder
	world    *mpi.World
	socket   *os.File
	given    int   // the other end, until the task has it
	abort    int32 // its status, if its world has failed
}

func (t *task) prepareMPI(ctx context.Context) error {
	if t.purpose != core.ForJob {
		return nil
	}
	spec := cmp.Or(t.process.MPI, &protocol.MPI{})
	if len(spec.Tasks) > 0 {
		if err := t.joinWorld(spec); err != nil {
			return err
		}
	}
	if spec.Alone && t.process.Container == nil {
		t.launch.Rank = &spawn.Rank{}
	}
	if t.id.Step == 0 {
		t.chooseMPIRunBinding(spec)
	}
	if spec.Hostfile == "" {
		return nil
	}
	t.mpi.hostfile = t.s.scratch.WriteText("list of hosts", spec.Hostfile, t.user())
	dir, err := t.mpi.hostfile.Await(ctx, "writing a job's list of hosts", t.stuck)
	t.launch.Env = append(t.launch.Env, model.HostfileVariable+"="+dir+scratch.TextFile)
	return err
}

// chooseMPIRunBinding keeps Open MPI from binding ranks where its default would be wrong.
// That gives a rank only one core, and in version 5 refuses to give a core to two.
func (t *task) chooseMPIRunBinding(spec *protocol.MPI) {
	if spec.Hybrid {
		t.launch.Env = environ.WithDefaults(t.launch.Env, "OMPI_MCA_hwloc_base_binding_policy=none")
	}
	if slots := t.process.Slots; spec.Hybrid || (slots > 1 || spec.Hostfile != "") && int64(t.processes.CpusetCores()) < slots {
		t.launch.Env = environ.WithDefaults(t.launch.Env, "PRTE_MCA_hwloc_default_binding_policy=none")
	}
}

func (t *task) joinWorld(spec *protocol.MPI) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a socket for PMI: %w", err)
	}
	p, launch, w := t.process, t.launch, t.s.mpi.Join(t.id, spec)
	t.mpi.world, t.mpi.socket, t.mpi.given, launch.PMI = w, pollable(pair[0], "PMI"), pair[1], pair[1]

	variables := []string{
		fmt.Sprint("PMI_FD=", spawn.PMIFD), fmt.Sprint("PMI_RANK=", t.id.Rank), fmt.Sprint("PMI_SIZE=", w.Size()),
		fmt.Sprint("MPI_LOCALRANKID=", p.Place.Rank), fmt.Sprint("MPI_LOCALNRANKS=", w.LocalRanks),
	}
	if launch.Env = environ.WithDefaults(launch.Env, variables...); spec.Alone {
		return nil
	}
	if address := t.s.mpi.PMIxAddress; address != "" {
		launch.Env = environ.WithDefaults(launch.Env, openmpi.DetectionVariables(address, w.Secret, t.id.Rank)...)
	}

	plan := openmpi.Plan{
		Rank: t.id.Rank, Host: spec.Host, First: p.Place.Rank == 0, Alone: w.OneHost, PMIx: spec.PMIx, Folder: w.Folder,
		Crowded: t.s.settings.Load().Slots > int64(runtime.NumCPU()),
	}
	if t.id.Rank == 0 {
		plan.Tasks = spec.Tasks
	}
	if p.Container != nil { // only from within can the program be seen
		launch.Args = append(plan.Command(), launch.Args...)
	} else {
		launch.Rank = &spawn.Rank{Helper: plan.Command(), Always: spec.PMIx}
	}
	return nil
}

// connectMPI starts answering a task that now runs.
func (t *task) connectMPI() {
	if m := &t.mpi; m.world != nil {
		m.closeGiven()
		m.world.Serve(t.id, m.socket)
	}
}

func (m *mpiTask) closeGiven() {
	if m.given != 0 {
		unix.Close(m.given)
		m.given = 0
	}
}

func (t *task) removeMPI() {
	m := &t.mpi
	if m.hostfile != nil {
		t.s.scratch.Discard(m.hostfile)
	}
	if m.world == nil {
		return
	}
	m.closeGiven()
	m.socket.Close()
	if failure := m.world.Leave(t.id, t.exit.Code); failure != nil {
		m.abort, t.note = failure.Code, failure.Reason
	} else if t.exit.Code == 128+int32(unix.SIGPIPE) && m.world.Used() { // MPICH shuts the socket down as it finalizes
		t.note = "it died of SIGPIPE, as a second MPI program in one task does; give each its own step"
	}
}

// killRank kills a rank of a world that has failed, and reports whether it was being killed already.
func (s *supervisor) killRank(id model.TaskID) (already bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	control, _ := s.core.Control(id)
	s.stepLocked(core.RankAborted{ID: id})
	return control.Kill
}
