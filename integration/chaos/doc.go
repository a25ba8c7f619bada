// Package chaos tests real agents, each in a network namespace of its own, under
// partitions, crashes, pauses, full and hung disks, and hung launches. It needs root:
//
//	go test -tags full ./integration/chaos -v -seed 7 -duration 10m
//
// The seed fixes the faults and their order. It cannot fix the kernel's timing;
// for a failure that replays exactly, see integration/sim.
package chaos
