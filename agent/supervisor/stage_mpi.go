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
	"xce/agent/supervisor/openmpi"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// mpiTask is what a task has if it is one of several, or may run mpirun.
type mpiTask struct {
	hostfile *folder
	world    *world
	socket   *os.File
	given    int   // the other end, until the task has it
	abort    int32 // its status, if its world has failed
}

func (t *task) prepareMPI(ctx context.Context) error {
	if t.purpose != core.ForJob {
		return nil
	}
	mpi := cmp.Or(t.process.MPI, &protocol.MPI{})
	if len(mpi.Tasks) > 0 {
		if err := t.joinWorld(mpi); err != nil {
			return err
		}
	}
	if mpi.Alone && t.process.Container == nil {
		t.launch.Rank = &spawn.Rank{}
	}
	if t.id.Step == 0 {
		t.chooseMPIRunBinding(mpi)
	}
	if mpi.Hostfile == "" {
		return nil
	}
	t.mpi.hostfile = t.s.scratch.writeText(t.s.scratch.scriptPlaces(), "list of hosts", mpi.Hostfile, t.user())
	dir, err := t.mpi.hostfile.await(ctx, "writing a job's list of hosts", t.stuck)
	t.launch.Env = append(t.launch.Env, model.HostfileVariable+"="+dir+scriptName)
	return err
}

// chooseMPIRunBinding keeps Open MPI from binding ranks where its default would be wrong.
// That gives a rank only one core, and in version 5 refuses to give a core to two.
func (t *task) chooseMPIRunBinding(mpi *protocol.MPI) {
	if mpi.Hybrid {
		t.launch.Env = environ.WithDefaults(t.launch.Env, "OMPI_MCA_hwloc_base_binding_policy=none")
	}
	if slots := t.process.Slots; mpi.Hybrid || (slots > 1 || mpi.Hostfile != "") && int64(t.processes.CpusetCores()) < slots {
		t.launch.Env = environ.WithDefaults(t.launch.Env, "PRTE_MCA_hwloc_default_binding_policy=none")
	}
}

func (t *task) joinWorld(mpi *protocol.MPI) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a socket for PMI: %w", err)
	}
	p, launch, w := t.process, t.launch, t.s.joinWorld(t.id, mpi)
	t.mpi.world, t.mpi.socket, t.mpi.given, launch.PMI = w, pollable(pair[0], "PMI"), pair[1], pair[1]

	variables := []string{
		fmt.Sprint("PMI_FD=", spawn.PMIFD), fmt.Sprint("PMI_RANK=", t.id.Rank), fmt.Sprint("PMI_SIZE=", w.pmi.Size()),
		fmt.Sprint("MPI_LOCALRANKID=", p.Place.Rank), fmt.Sprint("MPI_LOCALNRANKS=", w.local),
	}
	if launch.Env = environ.WithDefaults(launch.Env, variables...); mpi.Alone {
		return nil
	}
	if address := t.s.mpi.pmix.address; address != "" {
		launch.Env = environ.WithDefaults(launch.Env, openmpi.Guard(address, w.secret, t.id.Rank)...)
	}

	plan := openmpi.Plan{
		Rank: t.id.Rank, Host: mpi.Host, First: p.Place.Rank == 0, Alone: w.alone, PMIx: mpi.PMIx, Folder: w.folder,
		Crowded: t.s.settings.Load().Slots > int64(runtime.NumCPU()),
	}
	if t.id.Rank == 0 {
		plan.Tasks = mpi.Tasks
	}
	if p.Container != nil { // only from within can the program be seen
		launch.Args = append(plan.Command(), launch.Args...)
	} else {
		launch.Rank = &spawn.Rank{Helper: plan.Command(), Always: mpi.PMIx}
	}
	return nil
}

// connectMPI starts answering a task that now runs.
func (t *task) connectMPI() {
	if m := &t.mpi; m.world != nil {
		m.closeGiven()
		m.world.serve(t.id, m.socket)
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
		t.s.scratch.discard(m.hostfile)
	}
	if m.world == nil {
		return
	}
	m.closeGiven()
	m.socket.Close()
	if failure := m.world.leave(t.id, t.exit.Code); failure != nil {
		m.abort, t.note = failure.Code, failure.Reason
	} else if t.exit.Code == 128+int32(unix.SIGPIPE) && m.world.isUsed() { // MPICH shuts the socket down as it finalizes
		t.note = "it died of SIGPIPE, as a second MPI program in one task does; give each its own step"
	}
}
