package wire

import (
	"cmp"
	"os"
	"time"
)

// ReturnTime is how long commands wait for an agent that has stopped, in case it is restarting.
const ReturnTime = 5 * time.Second

// noteSuffix is added to a socket's path to name the note: a file whose mtime is the time until which the agent is
// expected back.
const noteSuffix = ".back"

// ExpectBack tells commands that find no agent at a socket to wait for one until
// a given time. The note is never removed, so no command can miss both it and the next agent.
func ExpectBack(socket string, by time.Time) error {
	path := socket + noteSuffix
	_ = os.Remove(path) // remove it and use O_EXCL, so that no link is followed in a shared directory
	note, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return cmp.Or(note.Close(), os.Chtimes(path, by, by))
}

// ExpectedBack reports whether an agent that has stopped is about to return.
func ExpectedBack(socket string) bool {
	note, err := os.Lstat(socket + noteSuffix)
	return err == nil && time.Now().Before(note.ModTime())
}
