// Package clock has the time base that an agent shares with its supervisor, and the interval at which both poll.
package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Boot returns the time since the host booted. Unlike the wall clock it is
// never set, and unlike Go's monotonic clock it runs while the host sleeps.
func Boot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only for a bad clock or address
	return time.Duration(now.Nano())
}

// Backoff returns how long to sleep before polling again for something that was expected soon after began.
func Backoff(began time.Time) time.Duration {
	return min(time.Millisecond+time.Since(began)/8, time.Second)
}
