package scale

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/integration/rig"
)

func TestMain(m *testing.M) {
	defer rig.RemoveBinary()
	m.Run()
}

// site is three controllers and a fleet.
type site struct {
	*rig.Cluster
	*fleet
	tb          testing.TB
	controllers []*rig.Node
}

func newSite(tb testing.TB, workers int) *site {
	s := &site{Cluster: rig.New(tb), tb: tb}
	s.controllers = s.Controllers(3)
	s.fleet = newFleet(tb, s.controllers, workers)
	if _, benchmark := tb.(*testing.B); benchmark {
		tb.Cleanup(func() { // or the rig would replay it all
			for _, controller := range s.controllers {
				controller.Kill()
			}
		})
	}
	return s
}

func (s *site) follower() *rig.Node {
	leader := s.Leader()
	return s.controllers[slices.IndexFunc(s.controllers, func(n *rig.Node) bool { return n != leader && n.Running() })]
}

// terms counts the times that a controller has taken the lead.
func (s *site) terms() (count int) {
	for _, controller := range s.controllers {
		count += strings.Count(controller.Log(), "leading the cluster")
	}
	return count
}

// commandsFile writes distinct commands, one a line.
func (s *site) commandsFile(program string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%s --test regress/case_%d --seed %d\n", program, i, i*7919)
	}
	file := filepath.Join(s.Dir, program+".txt")
	must(s.tb, os.WriteFile(file, []byte(text.String()), 0o644))
	return file
}

func userName(number int) string { return "user" + strconv.Itoa(number) }

// submitFor has each user submit jobs that never end.
func (s *site) submitFor(users, jobsEach int) {
	link := wire.NewLink(s.Leader().Addr, s.first.ClientTLS(pki.Want{}))
	defer link.Close()
	for user := range users {
		request := api.SubmitRequest{
			Options: api.Options{Mem: int64(1+user%4) << 30, TimeLimit: api.Seconds(3600 * (1 + user%8))},
			Command: api.Command{Dir: "/home/" + userName(user), Env: append(os.Environ(), "USER="+userName(user))},
		}
		for i := range jobsEach {
			request.Commands = append(request.Commands, []string{"simulate", "--test", "regress/case_" + strconv.Itoa(i), "--seed", strconv.Itoa(user*jobsEach + i)})
		}
		_, err := callAs(s.tb.Context(), link, user, api.JobSubmit, request)
		must(s.tb, err)
	}
}

// flood has one user list every job, in 64 loops at once, until it is stopped.
func (s *site) flood(leader *rig.Node) (stop func()) {
	link := wire.NewLink(leader.Addr, s.first.ClientTLS(pki.Want{}))
	ctx, cancel := context.WithCancel(s.tb.Context())
	var loops sync.WaitGroup
	for range 64 {
		loops.Go(func() {
			for page := (api.ListReply{}); ctx.Err() == nil; {
				page, _ = callAs(ctx, link, 0, api.JobList, api.ListRequest{Cursor: page.Cursor})
			}
		})
	}
	return func() { cancel(); loops.Wait(); link.Close() }
}

// callAs calls through a worker, which vouches for a user as it does for those at its socket.
func callAs[Request, Reply any](ctx context.Context, link *wire.Link, user int, endpoint api.Endpoint[Request, Reply], request Request) (reply Reply, err error) {
	message, messageErr := wire.Encode(endpoint.Path, request)
	voucher, voucherErr := model.Encoding().Marshal(internode.ForwardedIdentity{Name: userName(user), UID: uint32(10_000 + user), GID: 100})
	if err := cmp.Or(messageErr, voucherErr); err != nil {
		return reply, err
	}
	message.Header.Set(wire.HeaderForwardedUser, base64.StdEncoding.EncodeToString(voucher))
	answer, _, err := link.Send(ctx, message)
	if err != nil {
		return reply, err
	}
	return wire.Decode[Reply](answer)
}

// awaitWorkers polls more closely than the rig does, since its end is timed.
func (s *site) awaitWorkers(through *rig.Node, count int) {
	client, err := api.NewClient(through.Socket, "")
	must(s.tb, err)
	defer client.Close()
	for began := time.Now(); time.Since(began) < rig.Patience; time.Sleep(50 * time.Millisecond) {
		status, err := api.ClusterStatus.Call(s.tb.Context(), client, api.None{})
		if must(s.tb, err); status.Workers[model.WorkerOK] == count {
			return
		}
	}
	s.tb.Fatalf("%d workers did not become OK", count)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
