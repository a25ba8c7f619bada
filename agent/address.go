package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"

	"xce/agent/datadir"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/node/fsutil"
)

// addresses is where a node listens, and where others reach it.
type addresses struct{ bind, advertise netip.AddrPort }

// route is the local address from which this host reaches a controller, and that controller's address.
type route struct{ from, to netip.Addr }

// findRoute asks the kernel how it would reach the controllers; nothing is sent. It prefers a route that is not on
// loopback.
func findRoute(ctx context.Context, addrs []string) (best route, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*wire.PeerTimeout)
	defer cancel()
	for _, addr := range addrs {
		conn, dialErr := new(net.Dialer).DialContext(ctx, "udp", addr)
		if dialErr != nil {
			err = model.Errorf(model.Unavailable, "%s: %s", addr, wire.Cause(dialErr))
			continue
		}
		best = route{ipOf(conn.LocalAddr().(*net.UDPAddr).IP), ipOf(conn.RemoteAddr().(*net.UDPAddr).IP)}
		if _ = conn.Close(); best.leavesLoopback() {
			break
		}
	}
	if best.from.IsValid() {
		return best, nil
	}
	return best, err
}

func (r route) leavesLoopback() bool { return r.from.IsValid() && !r.from.IsLoopback() }

func ipOf(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

// addressesOf works out a node's addresses, given its route to the controllers if it has one.
func addressesOf(r datadir.Record, via route) (a addresses, err error) {
	host := cmp.Or(r.Interface, "127.0.0.1")
	if via.leavesLoopback() {
		host = via.from.String()
	}
	if a.bind, err = resolve(cmp.Or(r.Bind, host), wire.DefaultPort, "--bind"); err != nil {
		return a, err
	}
	switch a.advertise = a.bind; {
	case r.Advertise != "":
		a.advertise, err = resolve(r.Advertise, a.bind.Port(), "--advertise")
	case a.bind.Addr().IsUnspecified() && via.leavesLoopback():
		a.advertise = netip.AddrPortFrom(via.from, a.bind.Port())
	case a.bind.Addr().IsUnspecified():
		var main netip.Addr
		main, err = mainAddress()
		a.advertise = netip.AddrPortFrom(main, a.bind.Port())
	}
	switch advertised := a.advertise.Addr(); {
	case err != nil:
	case advertised.IsUnspecified():
		err = fmt.Errorf("other nodes cannot reach %s; give --advertise one of this host's own addresses", a.advertise)
	case r.Bind == "" && a.bind.Addr().IsLoopback() && !advertised.IsLoopback():
		err = fmt.Errorf("nothing would listen at %s; give --bind as well as --advertise", a.advertise)
	case advertised.IsLoopback() && via.leavesLoopback() && via.from != via.to:
		err = fmt.Errorf("the controller at %s cannot reach this node at %s; restart the agent with --bind %s",
			via.to, a.advertise, netip.AddrPortFrom(via.from, a.bind.Port()))
	}
	return a, err
}

// addressesAtStart returns the addresses for a restart. If the host's IP address has changed, they change with it, but a node on loopback
// stays there unless --bind says otherwise.
func addressesAtStart(r datadir.Record) (addresses, error) {
	if last, err := addressesOf(r, route{}); err == nil && last.bind.Addr().IsLoopback() {
		return last, nil
	}
	via, _ := findRoute(context.Background(), r.OtherControllers()) // with no route, the node keeps its last address
	return addressesOf(r, via)
}

func resolve(text string, defaultPort uint16, flag string) (netip.AddrPort, error) {
	if _, _, err := net.SplitHostPort(text); err != nil {
		text = net.JoinHostPort(strings.Trim(text, "[]"), strconv.Itoa(int(defaultPort)))
	}
	addr, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("cannot find the host in %s %s; check its spelling, or give an IP address", flag, text)
	}
	return netip.AddrPortFrom(cmp.Or(ipOf(addr.IP), netip.IPv4Unspecified()), uint16(addr.Port)), nil
}

// mainAddress returns the address of the default route's interface, or else the host's only address.
func mainAddress() (netip.Addr, error) {
	addrs, _ := net.InterfaceAddrs() // after an error, only loopback is left
	routes, _ := os.ReadFile("/proc/net/route")
	for line := range strings.Lines(string(routes)) {
		const device, mask = 0, 7
		if fields := strings.Fields(line); len(fields) > mask && fields[mask] == "00000000" {
			if link, err := net.InterfaceByName(fields[device]); err == nil {
				if own, _ := link.Addrs(); len(globalIPv4s(own)) > 0 {
					return globalIPv4s(own)[0], nil
				}
			}
		}
	}
	switch all := globalIPv4s(addrs); len(all) {
	case 0:
		return netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
	case 1:
		return all[0], nil
	default:
		return netip.Addr{}, fmt.Errorf("this host has the addresses %v; say with --advertise which one other nodes should use", all)
	}
}

// globalIPv4s returns the global unicast IPv4 addresses among addrs.
func globalIPv4s(addrs []net.Addr) (ips []netip.Addr) {
	for _, addr := range addrs {
		if network, ok := addr.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && network.IP.To4() != nil {
			ips = append(ips, ipOf(network.IP))
		}
	}
	return ips
}

// gossipAddress returns a node's gossip address: the same host, and the next port.
func gossipAddress(addr string) string {
	host, text, _ := net.SplitHostPort(addr) // a malformed addr only yields a gossip address that never answers
	port, _ := strconv.Atoi(text)
	return net.JoinHostPort(host, strconv.Itoa(port+1))
}

// listen opens the node's TCP port, and checks that the TCP and UDP ports for gossip are free too.
func (a addresses) listen() (net.Listener, error) {
	addr := a.bind.String()
	listener, err := net.Listen("tcp", addr)
	if errors.Is(err, syscall.EADDRNOTAVAIL) {
		return nil, fmt.Errorf("%s is not an address of this host; give another with --bind", a.bind.Addr())
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen at %s: %w; free the port, or choose another with --bind", addr, fsutil.Errno(err))
	}
	if err := checkFree(gossipAddress(addr)); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("cannot gossip at %s, the port after this node's own: %w; free it, or choose another with --bind",
			gossipAddress(addr), fsutil.Errno(err))
	}
	return listener, nil
}

func checkFree(addr string) error {
	stream, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	defer stream.Close()
	packets, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	return packets.Close()
}

// checkPortsFree finds out whether listen would succeed.
func (a addresses) checkPortsFree() error {
	listener, err := a.listen()
	if err != nil {
		return err
	}
	return listener.Close()
}
