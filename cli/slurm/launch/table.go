package launch

import (
	"fmt"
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
	// spelling is "x|long|alias=VALUE", with "[=VALUE]" where the value is optional.
	spelling  string
	treatment treatment
	// help describes it. For an option that is already met it lists the values, or is * for any.
	help string
	// variable sets it too, after SBATCH_, SALLOC_ or, for srun, SLURM_.
	variable string
}

// table has every option of Slurm's three commands, so that a prefix is as unique here as there.
var table = [...]entry{
	{all, "J|job-name=NAME", obeyed, "the name of the job or step", "JOB_NAME"},
	{all, "p|partition=QUEUE", perJob, "the queue to wait in", "PARTITION"},
	{all, "A|account=PROJECT", perJob, "the project to account to", "ACCOUNT"},
	{all, "t|time=LIMIT", obeyed, "MINUTES, HH:MM:SS or DAYS-HH:MM:SS", "TIMELIMIT"},
	{all, "signal=[B:]SIGNAL[@SECONDS]", perJob, "signal the steps, or with B: the script, before the limit", "SIGNAL"},
	{all, "b|begin=TIME", perJob, "do not start before 16:00, 2030-01-31T16:00 or now+2hours", ""},
	{all, "d|dependency=LIST", perJob, "after, afterok, afternotok, afterany or aftercorr:ID..., or singleton", ""},
	{all, "H|hold", perJob, "do not start until released", ""},
	{all, "nice[=N]", perJob, "lower the priority by N (100)", ""},
	{all, "priority=N", perJob, "a higher N goes first", ""},
	{sbatch, "a|array=INDEXES", obeyed, "an element for each of 1-100[:STEP][,...][%MAX]", "ARRAY_INX"},
	{sbatch, "requeue", obeyed, "it may start again if its host is lost", "REQUEUE"},
	{sbatch, "no-requeue", obeyed, "it may not, which is the default", "NO_REQUEUE"},

	{all, "n|ntasks=N", obeyed, "the number of tasks", ""},
	{all, "N|nodes=MIN[-MAX]", obeyed, "the number of hosts", ""},
	{all, "ntasks-per-node|tasks-per-node=N", obeyed, "tasks on each host", ""},
	{all, "c|cpus-per-task=N", obeyed, "slots for each task", ""},
	{all, "mem=SIZE", obeyed, "memory on each host", "MEM_PER_NODE"},
	{all, "mem-per-cpu=SIZE", obeyed, "memory for each slot", "MEM_PER_CPU"},
	{all, "gres=NAME[:TYPE][:N]", obeyed, "resources on each host", "GRES"},
	{all, "G|gpus=[TYPE:]N", obeyed, "GPUs in all", "GPUS"},
	{all, "gpus-per-node=[TYPE:]N", obeyed, "GPUs on each host", "GPUS_PER_NODE"},
	{all, "gpus-per-task=[TYPE:]N", obeyed, "GPUs for each task", "GPUS_PER_TASK"},
	{all, "ntasks-per-gpu=N", perJob, "tasks for each GPU", ""},
	{all, "cpus-per-gpu=N", perJob, "slots for each GPU", "CPUS_PER_GPU"},
	{all, "mem-per-gpu=SIZE", perJob, "memory for each GPU", "MEM_PER_GPU"},
	{all, "L|licenses=NAME[:N]", perJob, "cluster-wide resources", ""},
	{all, "w|nodelist=HOSTS", obeyed, "run on these hosts", ""},
	{all, "F|nodefile=FILE", obeyed, "run on the hosts that FILE lists", ""},
	{all, "x|exclude=HOSTS", obeyed, "keep off these hosts", ""},
	{all, "C|constraint=FEATURES", perJob, "use only hosts with the labels FEATURE=true", "CONSTRAINT"},
	{all, "exclusive[=]", obeyed, "share no host with another job, or no slot with another step", "EXCLUSIVE"},

	{all, "D|chdir|workdir=DIR", obeyed, "run in DIR", ""},
	{sbatch | srun, "o|output=FILE", obeyed, "write output to FILE; it may hold %j %A %a %x %u %N %n %s %t %J", "OUTPUT"},
	{sbatch | srun, "e|error=FILE", obeyed, "write standard error to its own FILE", "ERROR"},
	{sbatch | srun, "open-mode=MODE", obeyed, "append or truncate", "OPEN_MODE"},
	{sbatch | srun, "export=LIST", obeyed, "ALL, NONE, or [ALL,]NAME[=VALUE],...", "EXPORT"},
	{sbatch, "export-file=FILE", obeyed, "take the environment from FILE, with NUL between its entries", ""},
	{sbatch, "get-user-env[=]", obeyed, "start from the environment of a login", "GET_USER_ENV"},
	{sbatch, "wrap=COMMAND", obeyed, "run COMMAND with /bin/sh, in place of a script", ""},
	{sbatch, "parsable", obeyed, "print the id alone", ""},
	{sbatch, "W|wait", obeyed, "wait for the job, and exit with its status", "WAIT"},
	{sbatch, "ignore-pbs", obeyed, "take #PBS and #BSUB lines for comments", "IGNORE_PBS"},
	{sbatch | srun, "test-only", obeyed, "check the job, and submit nothing", ""},
	{all, "Q|quiet", obeyed, "print errors only", ""},

	{srun, "jobid=ID", obeyed, "start a step within this job", ""},
	{srun, "r|relative=N", obeyed, "start at the job's host number N", ""},
	{srun, "overlap", obeyed, "share slots with other steps", "OVERLAP"},
	{srun, "O|overcommit", obeyed, "allow a step more tasks than slots", "OVERCOMMIT"},
	{srun, "K|kill-on-bad-exit[=0|1]", obeyed, "end all tasks when one fails", "KILL_BAD_EXIT"},
	{srun, "i|input=FILE", obeyed, "give task 0 FILE as its input, or none", "STDINMODE"},
	{srun, "l|label", obeyed, "put the task's number before each line", "LABELIO"},
	{srun, "u|unbuffered", obeyed, "do not wait for whole lines", "UNBUFFEREDIO"},
	{srun, "pty", obeyed, "give task 0 a terminal", ""},
	{srun, "E|preserve-env", obeyed, "leave SLURM_NTASKS and SLURM_NNODES as they are", ""},
	{salloc, "no-shell", obeyed, "run nothing, and leave the job until it is cancelled", ""},

	{all, "comment=TEXT", label, "", ""},
	{all, "wckey=TEXT", label, "", "WCKEY"},
	{all, "q|qos=TEXT", label, "", "QOS"},
	{all, "mail-type=TEXT", label, "", ""},
	{all, "mail-user=TEXT", label, "", ""},

	{all, "M|clusters|cluster=", already, option.Cluster + " all", "CLUSTERS"},
	{all, "m|distribution=", already, "block block:*", ""},
	{all, "time-min=", already, "*", ""},
	{all, "use-min-nodes", already, "*", ""},
	{all, "s|oversubscribe", already, "*", ""},
	{all, "gpu-bind=", already, "none", ""},
	{all, "mem-bind=", already, "none no", ""},
	{all, "profile=", already, "none", ""},
	{sbatch | srun, "propagate[=]", already, "none", ""},
	{sbatch | salloc, "wait-all-nodes=", already, "0 1", ""},
	{sbatch, "i|input=", already, "/dev/null none", "INPUT"},
	{sbatch, "kill-on-invalid-dep=", already, "yes", ""},
	{srun, "cpu-bind|cpu_bind=", already, "none no q quiet quiet,none q,none", "CPU_BIND"},
	{srun, "mpi=", already, "none", "MPI_TYPE"},
	{srun, "W|wait=", already, "0", "WAIT"},
	{srun, "exact", already, "*", ""},
	{srun, "X|disable-status", already, "*", ""},
	{srun, "quit-on-interrupt", already, "*", ""},
	{salloc, "no-bell", already, "*", ""},

	{all, "h|help", obeyed, "print this", ""},
	{all, "usage", obeyed, "print this", ""},
	{all, "V|version", obeyed, "print the release of Slurm that this command follows", ""},

	{all, "acctg-freq= bb= bbf= cluster-constraint= container= contiguous S|core-spec= cores-per-socket= cpu-freq= deadline= " +
		"delay-boot= B|extra-node-info= gid= gpu-freq= gpus-per-socket= gres-flags= hint= mcs-label= mincpus= network= k|no-kill[=] " +
		"ntasks-per-core= ntasks-per-socket= power= prefer= reboot reservation= sockets-per-node= spread-job switches= " +
		"thread-spec= threads-per-core= tmp= uid= v|verbose x11[=]", refused, "", ""},
	{sbatch | salloc, "O|overcommit", refused, "", ""},
	{srun | salloc, "I|immediate[=]", refused, "", ""},
	{sbatch, "batch=", refused, "", ""},
	{salloc, "bell K|kill-command[=]", refused, "", ""},
	{srun, "accel-bind= bcast[=] bcast-exclude= compress[=] epilog= external-launcher het-group= msg-timeout= multi-prog Z|no-allocate prolog= " +
		"resv-ports[=] send-libs[=] slurmd-debug= task-epilog= task-prolog= T|threads=", refused, "", ""},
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
				options = append(options, known{specOf(spelling), row})
			}
		}
	}
	return options
}

func specOf(spelling string) (spec option.Spec) {
	spelling, _, valued := strings.Cut(spelling, "=")
	spelling, optional := strings.CutSuffix(spelling, "[")
	if optional {
		spec.Value = option.Optional
	} else if valued {
		spec.Value = option.Required
	}
	names := strings.Split(spelling, "|")
	if len(names[0]) == 1 {
		spec.Short, names = names[0][0], names[1:]
	}
	spec.Long, spec.Aliases = names[0], names[1:]
	return spec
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
		short, help := "   ", o.help
		if o.Short != 0 {
			short = fmt.Sprintf("-%c,", o.Short)
		}
		if o.treatment == label {
			help = "kept as a label of the job, and nothing more"
		}
		value := ""
		if at := strings.IndexAny(o.spelling, "[="); at >= 0 && o.spelling[at:] != "[=]" {
			value = o.spelling[at:]
		}
		if o.treatment < already {
			fmt.Fprintf(&page, "  %s %-32s %s\n", short, "--"+o.Long+value, help)
		}
	}
	_, err := fmt.Fprint(c.stdout, page.String())
	return err
}
