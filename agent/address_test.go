package agent

import (
	"net/netip"
	"strings"
	"testing"

	"xce/agent/datadir"
)

func TestAddressesOf(t *testing.T) {
	via := func(from, to string) route { return route{netip.MustParseAddr(from), netip.MustParseAddr(to)} }
	remote, here := via("10.0.0.2", "10.0.0.1"), via("10.0.0.2", "10.0.0.2")
	for _, test := range []struct {
		self datadir.Record
		via  route
		want string
	}{
		{datadir.Record{}, route{}, "127.0.0.1:7460 as 127.0.0.1:7460"},
		{datadir.Record{}, via("127.0.0.1", "127.0.0.9"), "127.0.0.1:7460 as 127.0.0.1:7460"},
		{datadir.Record{}, remote, "10.0.0.2:7460 as 10.0.0.2:7460"},
		{datadir.Record{Interface: "10.0.0.9"}, remote, "10.0.0.2:7460 as 10.0.0.2:7460"},
		{datadir.Record{Interface: "10.0.0.9"}, route{}, "10.0.0.9:7460 as 10.0.0.9:7460"},
		{datadir.Record{Bind: "10.1.1.1:80"}, remote, "10.1.1.1:80 as 10.1.1.1:80"},
		{datadir.Record{Bind: ":80"}, remote, "0.0.0.0:80 as 10.0.0.2:80"},
		{datadir.Record{Bind: "0.0.0.0:80", Advertise: "10.2.2.2"}, remote, "0.0.0.0:80 as 10.2.2.2:80"},
		{datadir.Record{Bind: "127.0.0.1:80"}, here, "127.0.0.1:80 as 127.0.0.1:80"},
		{datadir.Record{Bind: "127.0.0.1:80"}, remote, "restart the agent with --bind 10.0.0.2:80"},
		{datadir.Record{Advertise: "10.2.2.2"}, route{}, "give --bind as well"},
		{datadir.Record{Bind: ":80", Advertise: "0.0.0.0"}, route{}, "other nodes cannot reach"},
	} {
		own, err := addressesOf(test.self, test.via)
		got := own.bind.String() + " as " + own.advertise.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v by %v: got %s, want %s", test.self, test.via, got, test.want)
		}
	}
}
