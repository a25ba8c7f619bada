// Command demo runs real work on a five-node cluster, kills the leader halfway,
// and checks that nothing was lost or repeated. Run it with make demo.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

type demo struct {
	*stage
	cluster *rig.Cluster
	via     *rig.Node // takes the commands
}

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	os.Setenv("XCE_TEST_BINARY", cmp.Or(os.Getenv("XCE_TEST_BINARY"), "bin/xce"))
	d := demo{stage: newStage(ctx)}
	ok := d.perform(func() {
		d.startCluster()
		array, verify := d.submit()
		d.watch(array, parts/2)
		failover := d.killLeader(array)
		d.watch(array, parts)
		d.check(array, verify)
		d.say("\nThe leader died mid-batch, and another answered %v later. All %d jobs ran exactly once.", failover, parts+1)
	})
	restore()
	if !ok {
		os.Exit(1)
	}
}

// xce shows a command, runs it, and shows its output.
func (d *demo) xce(args ...string) string {
	d.command("xce " + strings.Join(args, " "))
	output := d.via.Must(args...)
	d.say("%s", output)
	return output
}

func (d *demo) startCluster() {
	d.heading("Start three controllers and two workers")
	d.cluster = rig.New(d)
	for _, name := range []string{"c1", "c2", "c3", "w1", "w2"} {
		spec, slots, join := rig.Spec{Name: name, Addr: d.cluster.Address(), Worker: name[0] == 'w'}, "0", ""
		if spec.Worker {
			slots = "2"
		}
		if d.via != nil {
			join = " --join " + d.via.Addr + " --token ..."
		}
		spec.Flags = []string{"--slots", slots}
		d.command(fmt.Sprintf("xce agent --name %s --bind %s --slots %s%s &", name, spec.Addr, slots, join))
		d.via = cmp.Or(d.via, d.cluster.Add(spec))
	}
	d.via = d.cluster.Node("c2")
	d.xce("cluster", "status")
}

func (d *demo) submit() (array, verify string) {
	d.heading("Compress and checksum Go's source, then verify the result")
	files, size, err := layOutWork(d.cluster.Work)
	if err != nil {
		d.Fatalf("%v", err)
	}
	d.say("%d files, %d MB, in %d parts.", files, size>>20, parts)
	d.command("cat compress.sh")
	d.say("%s", strings.TrimSpace(compressScript))
	array = d.xce("job", "submit", "--quiet", "--array", fmt.Sprintf("1-%d", parts), "--script", "compress.sh")
	verify = d.xce("job", "submit", "--quiet", "--after", "ok:"+array, "--script", "verify.sh")
	d.xce("job", "list")
	return array, verify
}

// watch shows an array's progress until so many elements are done.
func (d *demo) watch(array string, done int64) {
	for {
		counts := d.via.Job(array).Array
		if counts.Failed > 0 {
			d.Fatalf("some elements have failed:\n%s", d.via.Must("job", "list", "--expand", "--state", "EXIT"))
		}
		if d.progress(counts.Counts); counts.Done >= done {
			d.endProgress()
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (d *demo) killLeader(array string) time.Duration {
	leader := d.cluster.Leader()
	d.heading("Kill the leader, " + leader.Name)
	if d.via == leader {
		d.via = d.cluster.Node("c3")
	}
	if d.via.Job(array).State == model.Done {
		d.Fatalf("the batch ended before the leader could be killed")
	}
	d.command(fmt.Sprint("kill -9 ", leader.PID()))
	killed := time.Now()
	leader.Kill()
	d.xce("cluster", "status")
	failover := time.Since(killed).Round(time.Millisecond)
	successor := d.cluster.Leader()
	d.verdict(successor != leader, "%s leads, and answered %v after the kill", successor.Name, failover)
	return failover
}

func (d *demo) check(array, verify string) {
	d.heading("Check")
	d.command("xce job wait " + array + " " + verify)
	rig.Eventually(d, "the verdict", func() bool { d.heedInterrupt(); return len(d.via.Jobs()) == 0 })
	d.via.Must("job", "wait", array, verify)
	d.xce("job", "logs", verify)
	d.xce("job", "list", "--all")
	d.xce("worker", "list")

	jobs := d.via.Jobs("--all", "--expand")
	starts, err := readStarts(d.cluster.Work)
	if err != nil {
		d.Fatalf("%v", err)
	}
	d.say("")
	d.verdict(len(jobs) == parts+1 && !slices.ContainsFunc(jobs, func(job api.Job) bool { return job.State != model.Done }),
		"all %d jobs are DONE", parts+1)
	d.verdict(slices.Equal(starts, expectedStarts()), "each ran exactly once: the jobs recorded %d starts, %d of them distinct",
		len(starts), len(slices.Compact(slices.Clone(starts))))
	var used, total int64
	for _, worker := range d.via.Workers() {
		used, total = used+worker.Resources["slots"].Used, total+worker.Resources["slots"].Total
	}
	d.verdict(used == 0 && total == 4, "%d of %d slots are still in use", used, total)
}
