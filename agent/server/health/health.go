// Package health checks whether one node can do its work (/healthz), and the whole cluster (xce cluster check).
package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/server/rpc"
	"xce/agent/server/sharedcall"
	"xce/agent/supervisor/client"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/node/wait"
)

const (
	// healthTimeout is well within the time that probes and scrapers wait.
	healthTimeout = 2 * time.Second

	diskFullBelow = 256 << 10 // bytes free

	// A host takes no more jobs once its supervisor has missed this many pings in a row.
	missedPings = 3
	pingEvery   = 3 * time.Second
)

// Checker runs the health checks on one node. Anyone may ask for them, so concurrent callers share each check.
type Checker struct {
	*rpc.Server
	diskWrite        sharedcall.Group[int64]
	spoolRead        sharedcall.Group[[]model.Status]
	pings            sharedcall.Group[struct{}]
	statfs           sharedcall.Group[int64]
	cannotLaunch     atomic.Bool // from the local worker's last sync; see LaunchFault
	supervisorSilent atomic.Bool
}

// Health says why this node cannot do its work, or returns nil. It answers within
// healthTimeout whatever hangs, and names no user, job or path.
func (s *Checker) Health(ctx context.Context) error {
	if s.Node != nil {
		if fault := s.Node.Fault(); fault != nil {
			return fault
		}
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	var workerErr error
	var worker sync.WaitGroup
	if s.Worker {
		worker.Go(func() { workerErr = s.workerHealth() })
	}
	_, leaderErr := rpc.CallLeader(ctx, s.Server, internode.NodePing, api.None{})
	worker.Wait()
	return cmp.Or(workerErr, leaderErr)
}

func (s *Checker) workerHealth() error {
	if err := s.pingSupervisor(); err != nil {
		return fmt.Errorf("%s cannot launch jobs: %w", s.Identity.Name, err)
	}
	if s.cannotLaunch.Load() {
		return fmt.Errorf("%s cannot launch jobs, as when its disk hangs or is full; xce worker show %[1]s says why", s.Identity.Name)
	}
	if free, err := s.FreeBytes(); err == nil && free < diskFullBelow {
		return fmt.Errorf("the disk of the data directory of %s is full", s.Identity.Name)
	}
	return nil
}

// AnswerPing is the leader's half of a node's health check. A drained worker is unhealthy, but a drained controller is
// not, since it still answers commands.
func (s *Checker) AnswerPing(ctx context.Context, c *rpc.Call, _ api.None) (api.None, error) {
	view, err := c.Read(ctx)
	if err != nil && ctx.Err() != nil {
		return api.None{}, model.Errorf(model.Unavailable, "the leader, %s, does not hear from most of the controllers", s.Identity.Name)
	} else if err != nil {
		return api.None{}, err
	}
	if fault := s.Node.Fault(); fault != nil && (s.Node.Stalled() || s.Node.Faults().Stuck != nil) {
		return api.None{}, model.Errorf(model.Unavailable, "the leader accepts no change: %v", fault)
	}
	if c.Peer.Role == model.RoleController {
		for _, voter := range c.Leadership.Voters() {
			if voter.Name == c.Node && voter.Fault != "" {
				return api.None{}, model.Errorf(model.Unavailable, "%s is of no use to the leader: %s", c.Node, voter.Fault)
			}
		}
	} else if host := view.Host(c.Node); host != nil {
		if fault := drainFault(host); fault != nil {
			return api.None{}, model.Errorf(model.Unavailable, "%s is drained, since %s; xce worker show %[1]s says more", c.Node, fault.problem)
		}
	}
	return api.None{}, nil
}

func (s *Checker) pingSupervisor() error {
	_, err := s.pings.Do("", wire.PeerTimeout, func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(context.Background(), wire.PeerTimeout)
		defer cancel()
		return struct{}{}, client.Ping(ctx, s.WorkerDir)
	})
	if errors.Is(err, sharedcall.ErrHung) {
		return client.ErrNoAnswer
	}
	return err
}

// WatchSupervisor pings the supervisor until ctx ends, and keeps jobs off this host while it does not answer. The
// worker cannot tell by itself, since an idle supervisor sends it nothing.
func (s *Checker) WatchSupervisor(ctx context.Context) {
	for missed := 0; wait.Sleep(ctx, pingEvery); {
		if missed++; !errors.Is(s.pingSupervisor(), client.ErrNoAnswer) {
			missed = 0
		}
		if silent := missed >= missedPings; s.supervisorSilent.Swap(silent) != silent && silent {
			s.Log.Warn("the supervisor does not answer; taking no new jobs until it does")
		}
	}
}

// LaunchFault takes the worker's reason why the host cannot launch jobs, and returns the reason to send to the leader. If the worker has no
// reason but the supervisor does not answer pings, it returns that as the reason.
func (s *Checker) LaunchFault(reported string) (fault string, supervisorSilent bool) {
	if s.cannotLaunch.Store(reported != ""); reported == "" && s.supervisorSilent.Load() {
		return client.ErrNoAnswer.Error(), true
	}
	return reported, false
}

// FreeBytes returns the free space on the disk of the data directory.
func (s *Checker) FreeBytes() (int64, error) {
	return s.statfs.Do("", healthTimeout/2, func() (int64, error) {
		var disk syscall.Statfs_t
		err := syscall.Statfs(filepath.Dir(s.WorkerDir), &disk)
		return int64(disk.Bavail) * disk.Bsize, err
	})
}
