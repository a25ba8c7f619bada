// Package supervisor owns the processes of one host.
//
// The supervisor is a process of its own, so that tasks outlive the agent. It
// keeps a socket, a spool (a file of its tasks' statuses) and a log in a directory of its own,
// and exits once it has neither an agent nor a task. [Serve] is its main function,
// and package client is what the agent calls it with.
//
// Package core decides, and this package carries its effects out. Any call on a disk or on a
// user's path may never return, so none is made under the lock that guards the core:
// one goroutine writes the spool, package scratch has a bounded number of goroutines, and
// users' paths are left to the processes of package spawn.
package supervisor
