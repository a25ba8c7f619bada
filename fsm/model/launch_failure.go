package model

import "strings"

// LaunchFailure says what a task that did not start had failed at.
type LaunchFailure string

// The failures.
const (
	FailedCommand LaunchFailure = "command" // its program is missing, or cannot be run
	FailedSetup   LaunchFailure = "setup"   // anything before that, such as entering its directory or opening its files
)

// Exit statuses for a command that did not start, as shells have them.
const (
	CodeCannotRun = 126
	CodeNotFound  = 127
)

// LaunchFailureInFormat1 tells the failure from all that the first format has of it: an exit status and a detail.
// Those words are the first release's, and so cannot change.
func LaunchFailureInFormat1(code int32, detail string) LaunchFailure {
	switch {
	case detail == "" || code != CodeCannotRun && code != CodeNotFound:
		return ""
	case strings.Contains(detail, "cannot run "):
		return FailedCommand
	}
	return FailedSetup
}

// LaunchFailure returns what the task that gave the step its Code had failed at, or "" if it had started.
func (s *Step) LaunchFailure() LaunchFailure {
	if s.Unlaunched != "" {
		return s.Unlaunched
	}
	return LaunchFailureInFormat1(s.Code, s.Detail)
}
