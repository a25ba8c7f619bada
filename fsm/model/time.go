package model

import (
	"math"
	"time"
)

// Time is the cluster's clock, in nanoseconds since the Unix epoch. It comes
// from the log and never goes back. Zero means "not yet".
type Time int64

// Never is later than every other time.
const Never Time = math.MaxInt64

// TimeOf converts a wall-clock time.
func TimeOf(t time.Time) Time { return Time(t.UnixNano()) }

// Add returns t+d, or Never if that would overflow.
func (t Time) Add(d time.Duration) Time {
	if d > 0 && t > Never-Time(d) {
		return Never
	}
	return t + Time(d)
}

// Sub returns t-u.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// Wall converts t to a wall-clock time in UTC.
func (t Time) Wall() time.Time { return time.Unix(0, int64(t)).UTC() }
