package supervisor

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm is a timer on CLOCK_BOOTTIME, which unlike Go's timers counts the time that the host is suspended.
type alarm struct{ fd int }

func newAlarm(fire func()) (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_BOOTTIME, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return alarm{}, os.NewSyscallError("timerfd_create", err)
	}
	go onRead(os.NewFile(uintptr(fd), "alarm"), fire)
	return alarm{fd}, nil
}

func (a alarm) set(at time.Duration) {
	when := unix.ItimerSpec{Value: unix.NsecToTimespec(max(1, int64(at)))}
	_ = unix.TimerfdSettime(a.fd, unix.TFD_TIMER_ABSTIME, &when, nil) // fails only for a negative time
}

// notifier wakes one goroutine. Notifications that it has not yet received count as one.
type notifier chan struct{}

func newNotifier() notifier { return make(notifier, 1) }

func (n notifier) notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// onDeletion calls notify whenever a file in dir has been deleted.
func onDeletion(dir string, notify func()) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, dir, unix.IN_DELETE); err != nil {
		return errors.Join(err, events.Close())
	}
	go onRead(events, notify)
	return nil
}

// onRead calls notify for each read from a timerfd or an inotify descriptor.
func onRead(events *os.File, notify func()) {
	buffer := make([]byte, 1024)
	for {
		if _, err := events.Read(buffer); err != nil {
			return
		}
		notify()
	}
}
