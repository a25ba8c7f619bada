package openmpi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// The first arguments with which this program is a helper, a stub, the stand-in for ssh, or the parent of a renamed daemon.
const (
	rankName = "xce-mpi-rank"
	stubName = "xce-mpi-stub"
	rshName  = "xce-mpi-rsh"
	hostName = "xce-mpi-host"
)

// Plan is what a helper is told. Any user can read it.
type Plan struct {
	Rank    uint32
	Host    int32   `json:",omitempty"` // its place among the step's
	First   bool    `json:",omitempty"` // it is that host's first rank
	Alone   bool    `json:",omitempty"` // there is no other host
	Tasks   []int32 `json:",omitempty"` // on each host; only rank 0 needs them
	PMIx    bool    `json:",omitempty"` // use a launcher even if the program does not show that it needs one
	Crowded bool    `json:",omitempty"` // the host has more slots than threads
	Folder  string  // for shared memory. The supervisor removes it, and its name is this world's on this host.
}

// Command returns what goes before a task's own command.
func (p *Plan) Command() []string {
	text, _ := json.Marshal(p) // it has only plain fields
	return []string{spawn.Self, rankName, string(text)}
}

// As a spawner does, such a process goes no further than this, whatever program it is.
func init() {
	if len(os.Args) < 3 {
		return
	}
	switch args := os.Args[2:]; os.Args[1] {
	case rankName:
		os.Exit(runRank(args[0], args[1:]))
	case stubName:
		os.Exit(report(runStub(args[0])))
	case hostName:
		os.Exit(runRenamed(args[0], args[1:]))
	case rshName:
		if len(args) > 2 && strings.Join(args[2:], " ") == model.ShellProbe {
			fmt.Println(model.ShellAnswer)
			os.Exit(0)
		}
		os.Exit(report(sendToHelper(args[0], args[1:]))) // which are as for ssh
	}
}

func report(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "xce:", err)
	return 1
}

// helper is the first process of one task.
type helper struct {
	Plan
	launcher   launcher
	pmi        *pmiClient
	callers    <-chan caller
	daemon     *process // the launcher or a daemon, if this is its host's first rank
	sharedName string   // a machine on which several daemons go by its name
}

func runRank(plan string, args []string) int {
	runtime.GOMAXPROCS(1)
	var h helper
	if err := json.Unmarshal([]byte(plan), &h.Plan); err != nil || len(args) == 0 {
		return report(fmt.Errorf("%s is not for users to run", rankName))
	}
	program, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return cannotRun(args[0], err)
	}
	if h.launcher, err = findLauncher(program, args, h.PMIx); err == nil && h.launcher.path == "" {
		return cannotRun(program, withShellFallback(program, args, func(program string, args []string) error { return syscall.Exec(program, args, os.Environ()) }))
	}
	h.pmi = newPMIClient(os.NewFile(spawn.PMIFD, "PMI_FD"))
	var stub caller
	if err == nil {
		stub, err = h.awaitStub()
	}
	if err != nil {
		h.pmi.abort(err)
		return report(err)
	}
	return h.run(program, args, stub)
}

func cannotRun(name string, err error) int {
	report(fmt.Errorf("cannot run %q: %w", name, err))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// withShellFallback gives a program that is in no known format to the shell, as shells do.
func withShellFallback(program string, args []string, run func(program string, args []string) error) error {
	err := run(program, args)
	if errors.Is(err, unix.ENOEXEC) {
		err = run("/bin/sh", append([]string{"/bin/sh", program}, args[1:]...))
	}
	return err
}

// awaitStub does this rank's part in starting the launcher and its daemons.
func (h *helper) awaitStub() (stub caller, err error) {
	if h.callers, err = listen(socketName(path.Base(h.Folder), fmt.Sprint(h.Rank))); err == nil {
		err = h.pmi.init()
	}
	if name, _ := os.Hostname(); err == nil && h.First {
		err = h.pmi.putLong(machineKey(int(h.Host)), name)
	}
	if err == nil && h.Rank == 0 && !h.Alone {
		err = h.startLauncher()
	}
	if err == nil {
		err = h.pmi.barrier() // now every helper listens
	}
	switch {
	case err != nil:
	case h.Rank == 0 && h.Alone:
		err = h.startLauncher()
	case h.Rank > 0 && h.First:
		err = h.startDaemon()
	}
	if err == nil {
		stub, err = h.nextCaller()
	}
	if err == nil {
		err = h.pmi.barrier() // a command that ends at once takes its daemon with it
	}
	if err == nil {
		h.sharedName, _ = h.pmi.getLong(sharedNameKey) // it is there only if there is one
		err = h.pmi.finalize()                         // the command may yet turn out to use PMI itself
	}
	return stub, err
}

func (h *helper) nextCaller() (caller, error) {
	select {
	case c := <-h.callers:
		return c, nil
	case <-h.daemon.ended():
		return caller{}, fmt.Errorf("%s, or its daemon, ended with status %d before it had started the ranks; the standard error of rank %d says why",
			h.launcher.path, h.daemon.status, h.Rank)
	}
}

const (
	// ownEndWait is how long a command whose launcher has given up may take to end by itself, with its own status.
	ownEndWait = 2 * time.Second
	// failureWait is how long a daemon is kept after its helper's command has failed, or has not used it. It is shorter, so that this status comes first.
	failureWait = time.Second
	// abortWait is how long a helper waits for the supervisor to end its command.
	abortWait = 5 * time.Second
)

// run runs the task's command, and returns its status.
func (h *helper) run(program string, args []string, stub caller) int {
	env := h.rankVariables(stub.words)
	pmix, err := relayPMIx(env)
	if err != nil {
		return report(err)
	}
	ignoreTaskSignals() // the command gets each of them too
	var command *process
	if err := withShellFallback(program, args, func(program string, args []string) (err error) {
		command, err = start(program, args, &os.ProcAttr{Env: env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
		return err
	}); err != nil {
		return cannotRun(program, err)
	}
	select {
	case <-pmix.called:
	case <-command.ended():
		select {
		case <-pmix.called:
		default: // it is no MPI program, or else the others are not to wait for it
			if stub.conn.Close(); h.daemon != nil {
				h.daemon.endsWithin(failureWait)
			}
			return command.status
		}
	}

	met := make(chan error, 1)
	go func() { met <- errors.Join(h.pmi.init(), h.pmi.barrier()) }()
	select {
	case <-command.ended():
	case <-stub.gone:
		// After its MPI_Finalize it has no need of the launcher.
		for was := pmix.inUse(); !command.endsWithin(ownEndWait); was = pmix.inUse() {
			if !was || !pmix.inUse() {
				continue
			}
			h.pmi.abort(errors.New("Open MPI's launcher has ended it, as it does after MPI_Abort or when a rank ends before MPI_Finalize")) //nolint:staticcheck // a name
			command.endsWithin(abortWait)
			return 1
		}
	}
	if command.signalled { // without a finalize, which ends the step
		return command.status
	}
	stub.conn.Close()
	if <-met == nil {
		_ = h.pmi.finalize() // or the supervisor says that it did not
	}
	if h.daemon != nil && command.status != 0 {
		h.daemon.endsWithin(failureWait)
	} else if h.daemon != nil {
		<-h.daemon.ended() // the other ranks need it, and it would be killed with this task
	}
	return command.status
}

// rankVariables returns the task's, with those by which the launcher tells a rank of its world.
func (h *helper) rankVariables(fromStub []string) []string {
	env := slices.DeleteFunc(os.Environ(), isDetectionVariable)
	for _, entry := range fromStub {
		if environ.HasPrefix(entry, "OMPI_", "PMIX_", "OPAL_", "PRTE_LAUNCHED=", "PRTE_SHARED_FS=") && !controlsLauncher(entry) {
			name, _, _ := strings.Cut(entry, "=")
			env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), entry)
		}
	}
	var defaults []string
	// Open MPI names its files by the machine, which several workers may share, and leaves them behind when it is killed.
	var stat unix.Stat_t
	if _ = unix.Mkdir(h.Folder, 0o700); unix.Lstat(h.Folder, &stat) == nil && int(stat.Uid) == os.Geteuid() {
		for _, part := range [...]string{"btl_vader", "btl_sm", "osc_sm", "osc_rdma"} {
			defaults = append(defaults, "OMPI_MCA_"+part+"_backing_directory="+h.Folder)
		}
	}
	if h.sharedName != "" { // these collectives go by which ranks a host has, and would hang
		defaults = append(defaults, "OMPI_MCA_coll=^han")
	}
	if h.Crowded {
		defaults = append(defaults, "OMPI_MCA_mpi_yield_when_idle=1")
	}
	if !h.Alone && onlyLoopback() && os.Getenv("OMPI_MCA_btl_tcp_if_exclude") == "" {
		defaults = append(defaults, "OMPI_MCA_btl_tcp_if_include=lo")
	}
	return environ.WithDefaults(env, defaults...)
}

// DetectionVariables returns the variables that make a PMIx client call an address, and name its world there.
func DetectionVariables(address, world string, rank uint32) []string {
	uri := "xce.0;tcp4://" + address
	return []string{
		"PMIX_NAMESPACE=" + world, fmt.Sprint("PMIX_RANK=", rank), "PMIX_SERVER_URI21=" + uri, "PMIX_SERVER_URI2=" + uri,
		"OMPI_MCA_schizo=^orte",   // or Open MPI 4 decides that it is alone without trying them
		"MPIR_CVAR_PMI_VERSION=1", // or MPICH 5 refuses to choose between them and PMI's
	}
}

func isDetectionVariable(entry string) bool {
	return environ.HasPrefix(entry, "PMIX_NAMESPACE=", "PMIX_RANK=", "PMIX_SERVER_URI", "OMPI_MCA_schizo=^orte")
}
