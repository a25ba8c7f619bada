package launch

import (
	"fmt"
	"slices"
	"strings"

	"xce/cli/slurm/option"
)

// kind is a set of the commands.
type kind uint8

const (
	sbatch kind = 1 << iota
	srun
	salloc
	all = sbatch | srun | salloc
)

// treatment is what becomes of an option.
type treatment uint8

const (
	obeyed  treatment = iota // for a job, and by srun for a step
	perJob                   // for a job; a step has its job's
	label                    // kept with the job under the option's name
	already                  // accepted with those values that ask for what xce does anyway
	refused
)

// entry is an option of some of the commands.
type entry struct {
	in kind
	// spelling is for option.SpecOf. A row that describes no option may have several.
	spelling  string
	treatment treatment
	// help describes it. For an option that is already met it lists the values, or is * for any.
	help string
	// variable sets it too, after SBATCH_, SALLOC_ or, for srun, SLURM_.
	variable string
}

// byName is a variable that is the option's name in capitals.
const byName = "*"

// table has every option of Slurm's three commands, so that a prefix is as unique here as there.
var table = [...]entry{
	{all, "J|job-name=NAME", obeyed, "the name of the job or step", byName},
	{all, "p|partition=QUEUE,...", perJob, "the queue to wait in; of several, the first that has room", byName},
	{all, "A|account=PROJECT", perJob, "the project to account to", byName},
	{all, "t|time=LIMIT", obeyed, "MINUTES, HH:MM:SS or DAYS-HH:MM:SS", "TIMELIMIT"},
	{all, "signal=[B:]SIGNAL[@SECONDS]", perJob, "signal the steps, or with B: the script, before the limit", byName},
	{all, "b|begin=TIME", perJob, "do not start before 16:00, 2030-01-31T16:00 or now+2hours", ""},
	{all, "d|dependency=LIST", perJob, "after, afterok, afternotok, afterany or aftercorr:ID..., or singleton", ""},
	{all, "H|hold", perJob, "do not start until released", ""},
	{all, "nice[=N]", perJob, "lower the priority by N (100)", ""},
	{all, "priority=N", perJob, "a higher N goes first", ""},
	{sbatch, "a|array=INDEXES", obeyed, "an element for each of 1-100[:STEP][,...][%MAX]", "ARRAY_INX"},
	{sbatch, "requeue", obeyed, "it may start again if its host is lost", byName},
	{sbatch, "no-requeue", obeyed, "it may not, which is the default", byName},

	{all, "n|ntasks=N", obeyed, "the number of tasks", ""},
	{all, "N|nodes=MIN[-MAX]", obeyed, "the number of hosts", ""},
	{all, "use-min-nodes", obeyed, "of a range of hosts take the fewest, not all that are free", ""},
	{all, "ntasks-per-node|tasks-per-node=N", obeyed, "tasks on each host", ""},
	{all, "c|cpus-per-task=N", obeyed, "slots for each task", ""},
	{all, "mem=SIZE", obeyed, "memory on each host; 0 for all of it", "MEM_PER_NODE"},
	{all, "mem-per-cpu=SIZE", obeyed, "memory for each slot", byName},
	{all, "gres=NAME[:TYPE][:N]", obeyed, "resources on each host", byName},
	{all, "G|gpus=[TYPE:]N", obeyed, "GPUs in all", byName},
	{all, "gpus-per-node=[TYPE:]N", obeyed, "GPUs on each host", byName},
	{all, "gpus-per-task=[TYPE:]N", obeyed, "GPUs for each task", byName},
	{all, "ntasks-per-gpu=N", obeyed, "tasks for each GPU", ""},
	{all, "cpus-per-gpu=N", perJob, "slots for each GPU", byName},
	{all, "mem-per-gpu=SIZE", perJob, "memory for each GPU", byName},
	{all, "L|licenses=NAME[:N]", perJob, "cluster-wide resources", ""},
	{all, "w|nodelist=HOSTS", obeyed, "run on these hosts", ""},
	{all, "F|nodefile=FILE", obeyed, "run on the hosts that FILE lists", ""},
	{all, "x|exclude=HOSTS", obeyed, "keep off these hosts", ""},
	{all, "C|constraint=FEATURES", perJob, "use only hosts with the labels FEATURE=true", byName},
	{all, "exclusive[=]", obeyed, "share no host with another job, or no slot with another step", byName},

	{srun, "cpu-bind|cpu_bind=TYPE", obeyed, "bind each task to none, threads, cores, sockets, ldoms or a map; help lists them", byName},
	{all, "mem-bind|mem_bind=TYPE", obeyed, "bind each task's memory to none, local or a map; help lists them", byName},
	{all, "hint=HINT", obeyed, "compute_bound, memory_bound, multithread or nomultithread", byName},
	{all, "threads-per-core=N", obeyed, "use N threads of each core, and hold whole cores", byName},
	{all, "ntasks-per-core=N", obeyed, "put at most N tasks on a core", ""},
	{srun, "mpi=TYPE", obeyed, "none, pmi2 or pmix; by default what the program needs", "MPI_TYPE"},
	{srun, "exact", obeyed, "hold only the tasks' slots, so that other steps can run beside this one", byName},

	{all, "container-image=IMAGE", obeyed, "run in [USER@][REGISTRY#]IMAGE[:TAG], or an image file", ""},
	{all, "container-mounts=SRC:DST[:ro],...", obeyed, "show these paths in the container", ""},
	{all, "container-workdir=DIR", obeyed, "run in DIR within the container", ""},
	{all, "container-name=NAME", obeyed, "share the container among the job's steps that give this name", ""},
	{all, "container-env=NAME,...", obeyed, "let these variables win over the image's", ""},
	{all, "container-writable", obeyed, "let the image's files be changed", ""},
	{all, "container-readonly", obeyed, "do not, which is the default", ""},
	{all, "container-mount-home", obeyed, "mount your home, which is the default", ""},
	{all, "no-container-mount-home", obeyed, "do not", ""},
	{all, "container-remap-root", obeyed, "appear as root in the container", ""},
	{all, "no-container-remap-root", obeyed, "do not, which is the default", ""},
	{sbatch | srun, "container-entrypoint", obeyed, "give the command to the image's entry point", ""},
	{all, "no-container-entrypoint", obeyed, "do not, which is the default", ""},

	{all, "D|chdir|workdir=DIR", obeyed, "run in DIR", ""},
	{sbatch | srun, "o|output=FILE", obeyed, "write output to FILE; it may hold %j %A %a %x %u %N %n %s %t %J", byName},
	{sbatch | srun, "e|error=FILE", obeyed, "write standard error to its own FILE", byName},
	{sbatch | srun, "open-mode=MODE", obeyed, "append or truncate", byName},
	{sbatch | srun, "export=LIST", obeyed, "ALL, NONE, or [ALL,]NAME[=VALUE],...", byName},
	{sbatch, "export-file=FILE", obeyed, "take the environment from FILE, with NUL between its entries", ""},
	{sbatch, "get-user-env[=]", obeyed, "start from the environment of a login", byName},
	{sbatch | srun, "propagate[=LIST]", obeyed, "which of your ulimits to pass on: ALL, NONE, or STACK,NOFILE,...", ""},
	{sbatch, "wrap=COMMAND", obeyed, "run COMMAND with /bin/sh, in place of a script", ""},
	{sbatch, "parsable", obeyed, "print the id alone", ""},
	{sbatch, "W|wait", obeyed, "wait for the job, and exit with its status", byName},
	{sbatch, "ignore-pbs", obeyed, "take #PBS and #BSUB lines for comments", byName},
	{sbatch | srun, "test-only", obeyed, "check the job, and submit nothing", ""},
	{all, "Q|quiet", obeyed, "print errors only", ""},
	{all, "v|verbose", obeyed, "list the options that were given", ""},

	{srun, "jobid=ID", obeyed, "start a step within this job", ""},
	{srun, "r|relative=N", obeyed, "start at the job's host number N", ""},
	{srun, "overlap", obeyed, "share slots with other steps", byName},
	{srun, "O|overcommit", obeyed, "allow a step more tasks than slots", byName},
	{srun, "K|kill-on-bad-exit[=0|1]", obeyed, "end all tasks when one fails", "KILL_BAD_EXIT"},
	{srun, "W|wait=SECONDS", obeyed, "kill the other tasks this long after the first has ended", byName},
	{srun, "X|disable-status", obeyed, "pass each Ctrl-C on to the tasks", byName},
	{srun, "quit-on-interrupt", obeyed, "kill the tasks at the first Ctrl-C", ""},
	{salloc, "K|kill-command[=SIGNAL]", obeyed, "signal the command if the allocation is revoked", "KILL_CMD"},
	{srun, "i|input=FILE", obeyed, "input goes to all tasks, none or task N, or comes from FILE", "STDINMODE"},
	{srun, "l|label", obeyed, "put the task's number before each line", "LABELIO"},
	{srun, "u|unbuffered", obeyed, "do not wait for whole lines", "UNBUFFEREDIO"},
	{srun, "pty", obeyed, "give task 0 a terminal", ""},
	{srun, "E|preserve-env", obeyed, "leave SLURM_NTASKS and SLURM_NNODES as they are", ""},
	{salloc, "no-shell", obeyed, "run nothing, and leave the job until it is cancelled", ""},

	{all, "comment=TEXT", label, "", ""},
	{all, "wckey=TEXT", label, "", byName},
	{all, "q|qos=TEXT", label, "", byName},
	{all, "mail-type=TEXT", label, "", ""},
	{all, "mail-user=TEXT", label, "", ""},

	{all, "M|clusters|cluster=", already, option.Cluster + " all", byName},
	{all, "m|distribution=", already, "block block:* block:block block:cyclic", byName},
	{all, "time-min=", already, "*", ""},
	{all, "s|oversubscribe", already, "*", ""},
	{all, "gpu-bind=", already, "none closest", byName},
	{all, "gres-flags=", already, "disable-binding", byName},
	{all, "profile=", already, "none", byName},
	{sbatch | salloc, "wait-all-nodes=", already, "0 1", ""},
	{sbatch, "i|input=", already, "/dev/null none", byName},
	{sbatch, "kill-on-invalid-dep=", already, "yes", ""},
	{salloc, "no-bell", already, "*", ""},

	{all, "h|help", obeyed, "print this", ""},
	{all, "usage", obeyed, "print this", ""},
	{all, "V|version", obeyed, "print the release of Slurm that this command follows", ""},

	{all, "container= S|core-spec= network= k|no-kill[=] reservation= spread-job thread-spec=", refused, "", byName},
	{all, "acctg-freq= bb= bbf= cluster-constraint= contiguous cores-per-socket= cpu-freq= deadline= delay-boot= B|extra-node-info= gid= gpu-freq= " +
		"gpus-per-socket= mcs-label= mincpus= ntasks-per-socket= power= prefer= reboot sockets-per-node= switches= tmp= uid= x11[=]", refused, "", ""},
	{sbatch | salloc, "O|overcommit", refused, "", byName},
	{srun | salloc, "I|immediate[=]", refused, "", byName},
	{srun, "bcast[=] epilog= prolog= task-epilog= task-prolog=", refused, "", byName},
	{all, "container-save= container-entrypoint-log", refused, "", ""},
	{sbatch, "batch=", refused, "", ""},
	{salloc, "bell container-entrypoint", refused, "", ""},
	{srun, "accel-bind= bcast-exclude= compress[=] external-launcher het-group= msg-timeout= multi-prog Z|no-allocate " +
		"resv-ports[=] send-libs[=] slurmd-debug= T|threads=", refused, "", ""},
}

// known is one option of one command.
type known struct {
	option.Spec
	*entry
}

func knownOf(command kind) (options []known) {
	for i := range table {
		if row := &table[i]; row.in&command != 0 {
			for spelling := range strings.FieldsSeq(row.spelling) {
				options = append(options, known{option.SpecOf(spelling), row})
			}
		}
	}
	return options
}

// met reports whether a value asks for what xce does anyway.
func (o known) met(value string) bool {
	return o.help == "*" || slices.Contains(strings.Fields(o.help), strings.ToLower(value))
}

// refusal says why the option cannot be taken with a value, if it cannot.
func (o known) refusal(value string) string {
	var advice string
	switch {
	case o.Long == "container":
		return "--container is not supported by xce, which runs no OCI bundles; give an image with --container-image"
	case o.treatment == refused:
		return "--" + o.Long + " is not supported by xce; leave it out"
	case o.treatment == already && !o.met(value):
		advice = "it takes only " + strings.Fields(o.help)[0]
	case (o.Long == "exclusive" || o.Long == "get-user-env") && strings.Trim(value, "0123456789LS") != "":
		advice = "give --" + o.Long + " alone"
	default:
		return ""
	}
	return fmt.Sprintf("--%s=%.40s is not supported by xce; %s", o.Long, value, advice)
}

func specsOf(command kind) (specs []option.Spec) {
	for _, o := range knownOf(command) {
		specs = append(specs, o.Spec)
	}
	return specs
}

func (c *command) help() error {
	var page strings.Builder
	operands := map[kind]string{sbatch: "[SCRIPT [ARG...]]", srun: "COMMAND [ARG...]", salloc: "[COMMAND [ARG...]]"}[c.kind]
	fmt.Fprintf(&page, "Usage: %s [OPTIONS] %s\n\nThis is xce's %[1]s. It refuses those of Slurm's options that it cannot obey.\n\n", c.name, operands)
	for _, o := range knownOf(c.kind) {
		help := o.help
		if o.treatment == label {
			help = "kept as a label of the job, and nothing more"
		}
		value := ""
		if at := strings.IndexAny(o.spelling, "[="); at >= 0 && o.spelling[at:] != "[=]" {
			value = o.spelling[at:]
		}
		if o.treatment < already {
			fmt.Fprintf(&page, "  %-36s %s\n", o.Names()+value, help)
		}
	}
	_, err := fmt.Fprint(c.stdout, page.String())
	return err
}
