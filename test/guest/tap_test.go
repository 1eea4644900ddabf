package guest_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

const tapName = "nlmon0"

// A tap records what the programs of a host ask of the kernel over rtnetlink. Unlike events, that
// also shows a change that fails, or that sets what is already there.
type tap struct {
	t    *testing.T
	host *lab.Host
	fd   int
}

type request struct {
	kind uint16
	// index is the link of a request about a link or an address.
	index int
	body  []byte
}

func (r request) String() string {
	names := map[uint16]string{
		unix.RTM_NEWLINK: "NEWLINK", unix.RTM_DELLINK: "DELLINK", unix.RTM_GETLINK: "GETLINK", unix.RTM_SETLINK: "SETLINK",
		unix.RTM_NEWADDR: "NEWADDR", unix.RTM_DELADDR: "DELADDR", unix.RTM_NEWROUTE: "NEWROUTE", unix.RTM_DELROUTE: "DELROUTE",
	}
	return fmt.Sprintf("\n%s (%d) on link %d: %x", names[r.kind], r.kind, r.index, r.body)
}

// renews reports whether the request is one of the two that hand a lease's lifetime to the kernel: the
// address, and the promote_secondaries that goes with each IPv4 address.
func (r request) renews() bool {
	if r.kind != unix.RTM_NEWADDR {
		return r.kind == unix.RTM_SETLINK && len(r.body) == 36 && bytes.HasSuffix(r.body, []byte{8, 0, 20, 0, 1, 0, 0, 0})
	}
	lifetimes, ok := kernel.Attrs(r.body[unix.SizeofIfAddrmsg:]).Get(unix.IFA_CACHEINFO)
	return ok && lifetimes[4:8] != kernel.Number(kernel.Forever)
}

func startTap(t *testing.T, h *lab.Host) *tap {
	t.Helper()
	link := &netlink.GenericLink{LinkAttrs: netlink.NewLinkAttrs(), LinkType: "nlmon"}
	link.Name = tapName
	must(t, h.Netlink.LinkAdd(link))
	must(t, h.Netlink.LinkSetUp(link))
	p := &tap{t: t, host: h}
	must(t, h.Do(func() (err error) {
		p.fd, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
		return err
	}))
	t.Cleanup(func() { unix.Close(p.fd) })
	const allProtocols = unix.ETH_P_ALL << 8 // in network order
	must(t, unix.SetsockoptInt(p.fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 64<<20))
	must(t, unix.Bind(p.fd, &unix.SockaddrLinklayer{Protocol: allProtocols, Ifindex: link.Index}))
	return p
}

// requests returns those made since the last call.
func (p *tap) requests() (all []request) {
	p.t.Helper()
	buf := make([]byte, 64<<10)
	for {
		n, from, err := unix.Recvfrom(p.fd, buf, 0)
		if errors.Is(err, unix.EAGAIN) {
			return all
		}
		must(p.t, err)
		if from.(*unix.SockaddrLinklayer).Protocol != unix.NETLINK_ROUTE || n < unix.NLMSG_HDRLEN+8 {
			continue
		}
		r := request{kind: binary.NativeEndian.Uint16(buf[4:]), body: slices.Clone(buf[unix.NLMSG_HDRLEN:min(n, 128)])}
		if r.kind < unix.RTM_NEWROUTE {
			r.index = int(binary.NativeEndian.Uint32(r.body[4:]))
		}
		if binary.NativeEndian.Uint16(buf[6:])&unix.NLM_F_REQUEST != 0 && r.kind >= unix.RTM_BASE {
			all = append(all, r)
		}
	}
}

// changes returns the requests that would change a link, an address or a route.
func (p *tap) changes() []request {
	p.t.Helper()
	return slices.DeleteFunc(p.requests(), func(r request) bool { return r.kind >= unix.RTM_NEWNEIGH || r.kind%4 == unix.RTM_GETLINK%4 })
}

// quietPeriod is how long a test watches for something that must not happen. It spans several first retries.
const quietPeriod = 2 * time.Second

// changesDuring returns the changes since the last call, and those of the next moments, other than renewals.
func (p *tap) changesDuring(period time.Duration) (all []string) {
	p.t.Helper()
	time.Sleep(period)
	for _, r := range p.changes() {
		if !r.renews() {
			all = append(all, r.String())
		}
	}
	return all
}

func (p *tap) wantNoChange(when string) {
	p.t.Helper()
	if changes := p.changesDuring(quietPeriod); changes != nil {
		p.t.Errorf("netup made changes %s: %v", when, changes)
	}
}

// wantUntouched fails if a change to one of the links was asked for since the last call.
func (p *tap) wantUntouched(links ...string) {
	p.t.Helper()
	changes := p.changes()
	if len(changes) == 0 {
		p.t.Error("the tap saw no change at all")
	}
	for _, name := range links {
		index := p.host.Link(name).Attrs().Index
		if i := slices.IndexFunc(changes, func(r request) bool { return r.index == index }); i >= 0 {
			p.t.Errorf("netup touched %s: %v", name, changes[i])
		}
	}
}

// awaitIdle waits until no request at all is made for a while.
func (p *tap) awaitIdle() {
	p.t.Helper()
	guest.Until(p.t, "an idle daemon", func() []string {
		p.requests()
		time.Sleep(quietPeriod)
		if requests := p.requests(); len(requests) > 0 {
			return []string{fmt.Sprint(requests)}
		}
		return nil
	})
}
