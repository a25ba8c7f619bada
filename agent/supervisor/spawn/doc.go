// Package spawn does whatever touches a user's files in other processes, called
// spawners, since any such call may block for ever.
//
// A spawner takes one request at a time. It opens what a task needs with the user's
// rights, and starts the task as a child of the supervisor, so the task does not
// depend on it. The two share a page of memory, on which the spawner says what it is
// waiting for, and on which one atomic step decides between a start and a cancellation.
//
// A [Pool] starts spawners on demand and replaces one that stalls. It keeps further
// requests away from a path or a mount on which several have stalled, so their
// number is bounded however many requests hang.
package spawn
