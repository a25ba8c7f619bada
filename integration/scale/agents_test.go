package scale

import (
	"fmt"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/integration/rig"
)

// BenchmarkHundredAgents has real agents, with their supervisors and their gossip.
func BenchmarkHundredAgents(b *testing.B) {
	const agents = 100
	s := &site{Cluster: rig.New(b), tb: b}
	s.controllers = s.Controllers(3)
	leader, token := s.Leader(), s.Leader().Token("worker")
	var nodes []*rig.Node
	b.ReportMetric(timed(func() {
		for i := range agents {
			node := s.Prepare(rig.Spec{Name: fmt.Sprint("w", i), Worker: true, Flags: []string{"--join", leader.Addr, "--token", token}})
			node.Start()
			nodes = append(nodes, node)
		}
		s.awaitWorkers(leader, agents)
	}).Seconds(), "join-s")
	leader.Must("job", "wait", leader.Submit("--hosts", fmt.Sprint(agents), "--each-host", "--output", "/dev/null", "true"))

	var pids []int
	for _, node := range nodes {
		pids = append(pids, node.PID(), node.SupervisorPID())
	}
	time.Sleep(10 * time.Second) // for the news of the joins to die down
	b.ReportMetric(coreShare(b, 20*time.Second, pids...)/agents, "idle-core-%")
	b.ReportMetric((memory(b, pids[0], "VmRSS")+memory(b, pids[1], "VmRSS"))/(1<<20), "idle-RSS-MB")

	victim := nodes[0]
	b.ReportMetric(timed(func() { victim.Kill(); leader.AwaitWorker(victim.Name, model.Unavail) }).Seconds(), "death-s")
	b.ReportMetric(timed(func() { victim.Start(); leader.AwaitWorker(victim.Name, model.WorkerOK) }).Seconds(), "return-s")
}
