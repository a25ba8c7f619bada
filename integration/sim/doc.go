// Package sim runs the real state and scheduler, and the cores of the leader, the worker and the supervisor on
// one goroutine, under seeded faults, and holds them to the five promises.
//
// What surrounds those cores is modelled:
//
//	raft.go        the log, its terms and how leaders fall
//	office.go      node's dispatcher: the leader's loops and its proposals
//	office_sync.go node's dispatcher: a worker's call
//	agent.go       worker.Worker
//	supervisor.go  a supervisor's driver; spool.go has its disk, and process.go its launches and processes
//	network.go     messages and gossip
//	client.go      users, who repeat a request until it is answered
//
// A seed chooses a cluster, a policy, a workload and faults (scenario.go). The
// truth_*.go files keep their own account of what was asked and what really ran,
// and judge every step by it. Then the faults end, and all work must finish (heal.go).
//
//	go test ./integration/sim -run TestSeeds -seed 17 -v           replay one seed, with its trace
//	go test ./integration/sim -run TestSoak -seeds 100000 -timeout 0 -v
package sim
