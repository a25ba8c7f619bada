package model

import "strings"

// LaunchFailure says which part of starting a task failed.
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

// LaunchFailureInFormat1 infers the failure from an exit status and a detail, which is all that format 1 records. The
// text that it looks for was written by the first release, so it cannot change.
func LaunchFailureInFormat1(code int32, detail string) LaunchFailure {
	switch {
	case detail == "" || code != CodeCannotRun && code != CodeNotFound:
		return ""
	case strings.Contains(detail, "cannot run "):
		return FailedCommand
	}
	return FailedSetup
}

// LaunchFailure returns why the task that set the step's Code did not start, or "" if it did start.
func (s *Step) LaunchFailure() LaunchFailure {
	if s.Unlaunched != "" {
		return s.Unlaunched
	}
	return LaunchFailureInFormat1(s.Code, s.Detail)
}
