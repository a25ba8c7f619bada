// Package spawn does everything that touches a user's files in separate processes, called spawners, since any such call
// may block for ever.
//
// A spawner handles one request at a time. It opens a task's files as the task's user, and starts the task as a child
// of the supervisor, so the task does not depend on the spawner. Each spawner shares a page of memory with the
// supervisor. There it publishes the path that it is waiting for, and there one compare-and-swap decides between a
// start and a cancellation.
//
// A [Pool] starts spawners on demand, and replaces one that stalls (blocks in the kernel). Once several have stalled on
// a path or a mount, further requests for it wait in the pool. So the number of spawners is bounded, however many
// requests hang.
package spawn
