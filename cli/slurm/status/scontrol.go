package status

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/render"
	"xce/cli/slurm/hostlist"
	"xce/cli/slurm/option"
)

const scontrolUsage = `COMMAND

  show job|step|node|partition|reservation|licenses [NAME]
  show config | hostnames|hostlist|hostlistsorted [LIST]
  hold|uhold|release|suspend|resume|requeue|requeuehold JOB...
  update JobId=JOB|NodeName=LIST|PartitionName=NAME KEY=VALUE...
  write batch_script JOB [FILE]
  ping | version`

type scontrol struct {
	*session
	oneLiner, details, quiet bool
}

func (s *session) scontrol(args []string) error {
	c := scontrol{session: s}
	words, err := s.parse(args, scontrolUsage, []flag{
		toggle("o|oneliner", &c.oneLiner), toggle("d|details", &c.details), toggle("Q|quiet", &c.quiet), clusters(new(bool)),
		noOp("a|all"), noOp("hide"), noOp("local"), noOp("federation"), noOp("sibling"), noOp("F|future"),
	}, refuse("json yaml v|verbose u|uid="))
	if err != nil {
		return err
	}
	if len(words) == 0 {
		return errors.New("xce has no prompt here; give a command, such as: scontrol show job")
	}
	command, words := words[0], words[1:]
	is := func(keyword string, minLength int) bool { return abbreviates(command, keyword, minLength) }
	switch {
	case is("ping", 2):
		return cmp.Or(noOperands(words), c.ping())
	case is("version", 4):
		s.println(option.Version)
		return noOperands(words)
	case !is("show", 2) && !is("update", 1) && !is("write", 2) && controlOf(command).Action == "":
		return unsupported("command", command)
	case len(words) == 0:
		return bareError("too few arguments for keyword:" + command)
	case is("show", 2):
		return c.show(words)
	case is("update", 1):
		return c.update(words)
	case is("write", 2):
		return c.writeScript(words)
	}
	return c.controlJobs(controlOf(command), words)
}

func (c *scontrol) show(words []string) error {
	entity, name, _ := strings.Cut(words[0], "=")
	if words = words[1:]; name == "" && len(words) > 0 {
		name, words = words[0], words[1:]
	}
	if err := noOperands(words); err != nil {
		return err
	}
	is := func(keyword string, minLength int) bool { return abbreviates(entity, keyword, minLength) }
	switch {
	case is("jobs", 1) || is("jobid", 4):
		return c.showJobs(name)
	case is("steps", 2):
		return c.showSteps(name)
	case is("nodes", 1) || is("nodename", 5):
		return c.showNodes(name)
	case is("partitions", 2) || is("partitionname", 10):
		return c.showPartitions(name)
	case is("reservations", 1) || is("reservationname", 12):
		return c.showReservations(name)
	case is("licenses", 1):
		return c.showLicences(name)
	case is("config", 1) && name == "":
		return c.showConfig()
	case is("hostnames", 5):
		return c.showHosts(cmp.Or(name, os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_NODELIST")), func(hosts []string) []string { return hosts })
	case is("hostlist", 5):
		return c.showHosts(name, func(hosts []string) []string { return []string{hostlist.Compress(hosts)} })
	case is("hostlistsorted", 9):
		return c.showHosts(name, func(hosts []string) []string { return []string{hostList(hosts)} })
	}
	return unsupported("entity", entity)
}

// showHosts needs no cluster.
func (c *scontrol) showHosts(list string, lines func([]string) []string) error {
	hosts, err := hostlist.Read(list)
	if err == nil && len(hosts) == 0 {
		err = errors.New("host list is empty")
	}
	for _, line := range lines(hosts) {
		c.println(render.Safe(line))
	}
	return err
}

func (c *scontrol) writeRecord(lines ...string) { c.println(c.record(lines...)) }

// record joins the lines about one thing, leaving out the empty ones.
func (c *scontrol) record(lines ...string) string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	for i := range lines {
		lines[i] = render.Safe(lines[i])
	}
	return strings.Join(lines, ifElse(c.oneLiner, " ", "\n   ")) + ifElse(c.oneLiner, "", "\n")
}

// pairs writes KEY=VALUE for each two arguments.
func pairs(keysAndValues ...any) string {
	var words []string
	for pair := range slices.Chunk(keysAndValues, 2) {
		words = append(words, fmt.Sprintf("%v=%v", pair[0], pair[1]))
	}
	return strings.Join(words, " ")
}

// notFound goes to standard output, as Slurm's does.
func (c *scontrol) notFound(kind, name string) error {
	if c.failed = true; !c.quiet {
		c.println(render.Safe(kind + " " + name + " not found"))
	}
	return nil
}

func (c *scontrol) none(things string) {
	if !c.quiet {
		c.println("No " + things + " in the system")
	}
}

func (c *scontrol) ping() error {
	cluster, err := call(c.session, api.ClusterStatus, api.None{})
	if err != nil {
		return err
	}
	c.println("Slurmctld(primary) at " + cluster.Leader + " is UP")
	backups := slices.DeleteFunc(cluster.Controllers, func(other api.Controller) bool { return other.Name == cluster.Leader })
	for i, backup := range backups {
		c.println("Slurmctld(backup" + ifElse(len(backups) > 1, number(i+1), "") + ") at " + backup.Name + " is " + ifElse(backup.Alive, "UP", "DOWN"))
	}
	return nil
}

func (c *scontrol) writeScript(words []string) error {
	switch {
	case !abbreviates(words[0], "batch_script", 5):
		return unsupported("command", "write "+words[0])
	case len(words) < 2:
		return bareError("too few arguments for keyword:write")
	case len(words) > 3:
		return noOperands(words[3:])
	}
	j, err := call(c.session, api.JobShow, api.JobRequest{ID: option.JobID(words[1])})
	switch file := append(words, "slurm-"+words[1]+".sh")[2]; {
	case err != nil:
		return err
	case j.Script == "":
		return fmt.Errorf("job %s has no script, or is not yours", j.ID)
	case file == "-":
		c.out.WriteString(j.Script)
		return nil
	default:
		c.println(render.Safe("batch script for job " + j.ID + " written to " + file))
		return os.WriteFile(file, []byte(j.Script), 0o600)
	}
}
