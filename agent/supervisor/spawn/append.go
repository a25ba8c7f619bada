package spawn

import (
	"context"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/protocol"
)

type appendRequest struct {
	Path string
	Data []byte
}

// Append adds to the end of a regular file that exists, with a user's rights. It leaves any other kind of file alone.
func (p *Pool) Append(ctx context.Context, user protocol.User, path string, data []byte) error {
	_, _, err := p.do(ctx, &request{User: &user, Append: &appendRequest{path, data}}, func(string) {})
	return err
}

func (s *spawner) appendToFile() error {
	path := s.Append.Path
	if _, err := s.beforeAccess(opening, path); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil || !isType(&stat, unix.S_IFREG) { // merely opening a FIFO or a device has side effects
		return err
	}
	fd, _, err := openPath(path, unix.O_WRONLY|unix.O_APPEND|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return err
	}
	defer unix.Close(fd) // close before replying, so that other hosts see the data by then
	_, err = unix.Write(fd, s.Append.Data)
	return err
}
