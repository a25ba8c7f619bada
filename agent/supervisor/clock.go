package supervisor

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// BootClock returns the time since the host booted. Unlike the wall clock it is
// never set, and unlike Go's monotonic clock it runs while the host sleeps.
func BootClock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only for a bad clock or address
	return time.Duration(now.Nano())
}

// alarm rings at a time on the boot clock.
type alarm struct{ fd int }

func newAlarm(ring func()) (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_BOOTTIME, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return alarm{}, os.NewSyscallError("timerfd_create", err)
	}
	go onRead(os.NewFile(uintptr(fd), "alarm"), ring)
	return alarm{fd}, nil
}

func (a alarm) set(at time.Duration) {
	when := unix.ItimerSpec{Value: unix.NsecToTimespec(max(1, int64(at)))}
	_ = unix.TimerfdSettime(a.fd, unix.TFD_TIMER_ABSTIME, &when, nil) // fails only for a negative time
}

// backoff says when to look again for something that should have happened soon
// after began, and of which the kernel gives no notice.
func backoff(began time.Time) time.Duration {
	return min(time.Millisecond+time.Since(began)/8, time.Second)
}

// bell wakes one goroutine. Rings that it has not yet heard count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
