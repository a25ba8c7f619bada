package wire

import (
	"cmp"
	"os"
	"time"
)

// RestartWait is how long commands wait for an agent that has stopped, in case it is restarting.
const RestartWait = 5 * time.Second

// markerSuffix is added to a socket's path to name the marker: a file whose mtime is the time until which the agent is
// expected back.
const markerSuffix = ".back"

// ExpectBack tells commands that find no agent at a socket to wait for one until
// a given time. The marker is never removed, so no command can miss both it and the next agent.
func ExpectBack(socket string, by time.Time) error {
	path := socket + markerSuffix
	_ = os.Remove(path) // remove it and use O_EXCL, so that no link is followed in a shared directory
	marker, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return cmp.Or(marker.Close(), os.Chtimes(path, by, by))
}

// ExpectedBack reports whether an agent that has stopped is about to return.
func ExpectedBack(socket string) bool {
	marker, err := os.Lstat(socket + markerSuffix)
	return err == nil && time.Now().Before(marker.ModTime())
}
