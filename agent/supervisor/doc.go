// Package supervisor owns the processes of one host.
//
// The supervisor is a process of its own, so that tasks outlive the agent. It
// keeps a socket, a spool and a log in a directory that serves nothing else,
// and exits once it has neither an agent nor a task. [Serve] is its body;
// [Connect], [Read], [Write] and [ReadFile] run in the agent.
//
// Each task has one goroutine, which launches it, makes its processes match its
// control, and reports its end once none of them is left. Orders only change
// the control and wake that goroutine, so it does not matter when they arrive.
// A run's prolog and epilog are one more task, which has no process between them.
package supervisor
