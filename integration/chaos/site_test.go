//go:build full

package chaos

import (
	"errors"
	"os"
	"testing"

	"xce/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// site is a cluster whose nodes each have a namespace.
type site struct {
	*rig.Cluster
	*network
	t                    testing.TB
	controllers, workers []*host
}

type host struct {
	*rig.Node
	net    *namespace
	disk   *rig.Disk       // holds its data directory
	server *rig.FileServer // a worker's own
}

func newSite(t testing.TB) *site {
	return &site{t: t, network: newNetwork(t), Cluster: rig.New(t)}
}

func (s *site) addController(name string) *host {
	disk := s.Disk()
	h := s.add(rig.Spec{Name: name, Flags: []string{"--data-dir", disk.Dir + "/data"}})
	h.disk, s.controllers = disk, append(s.controllers, h)
	return h
}

// servedNull leads to /dev/null by way of the host's file server. A launch with
// this output hangs with the server, and a task that has started does not.
const servedNull = "server-%h/null"

func (s *site) addWorker(name string, flags ...string) *host {
	disk, server := s.Disk(), s.FileServer()
	if err := errors.Join(os.Symlink(server.Dir, s.Work+"/server-"+name), os.Symlink(os.DevNull, server.Export+"/null")); err != nil {
		s.t.Fatal(err)
	}
	flags = append(flags, "--data-dir", disk.Dir+"/data")
	if len(s.workers)%2 == 1 {
		flags = append(flags, "--scratch-dir", disk.Dir)
	}
	h := s.add(rig.Spec{Name: name, Worker: true, Flags: flags})
	h.disk, h.server, s.workers = disk, server, append(s.workers, h)
	return h
}

func (s *site) add(spec rig.Spec) *host {
	net := s.addHost()
	spec.Addr, spec.Prefix = net.ip+":7460", net.enter()
	return &host{Node: s.Add(spec), net: net}
}

// fill leaves no room on a controller's disk.
func (s *site) fill(h *host) (free func()) { return rig.Fill(s.t, h.disk.Dir) }
