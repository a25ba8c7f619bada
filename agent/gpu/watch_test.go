package gpu

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"
)

// watch returns a function that waits for an offer.
func (h *host) watch(ctx context.Context) (await func(want string)) {
	w := &Watcher{Root: h.path(), File: h.path("ids"), Interval: time.Millisecond, Timeout: 100 * time.Millisecond, Log: hclog.NewNullLogger()}
	changes := w.Watch(ctx)
	return func(want string) {
		h.t.Helper()
		for {
			select {
			case h.Inventory = <-changes:
				if strings.Join(h.Offered(), ",") == want {
					return
				}
			case <-time.After(time.Minute):
				h.t.Fatalf("it never offers %q: %+v", want, h.Inventory)
			}
		}
	}
}

func TestIDsLastUntilTheHostReboots(t *testing.T) {
	h := newHost(t)
	runAgent := func(want string) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		h.watch(ctx)(want)
	}
	h.nodes(0, 1, 2)
	runAgent("0,1,2")
	h.remove("dev/nvidia0")
	runAgent("1,2")
	h.write("proc/sys/kernel/random/boot_id", "another")
	runAgent("0,1")
}

func TestAHungDriverOffersNothing(t *testing.T) {
	h := newHost(t)
	h.cards(0)
	h.nodes(0)
	await := h.watch(t.Context())
	await("0")

	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(unix.Mkfifo(h.path("pipe"), 0o600))
	pipe, err := os.OpenFile(h.path("pipe"), os.O_RDWR, 0)
	must(err)
	must(os.Link(h.path(information(0)), h.path("sound")))
	must(os.Link(h.path("pipe"), h.path("hung")))
	must(os.Rename(h.path("hung"), h.path(information(0))))
	if await(""); !h.Stalled || !h.Managed() {
		t.Errorf("the inventory is %+v", h.Inventory)
	}
	must(os.Rename(h.path("sound"), h.path(information(0))))
	must(pipe.Close())
	await("0")
}

func TestACardWithNoDriverIsFenced(t *testing.T) {
	h := newHost(t)
	h.write(pciDevices+"/"+address(1)+"/vendor", "0x10de\n")
	h.write(pciDevices+"/"+address(1)+"/class", "0x030200\n")
	if h.watch(t.Context())(""); !h.Managed() {
		t.Errorf("the inventory is %+v", h.Inventory)
	}
}
