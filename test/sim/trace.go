package sim

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv6"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/wire"
)

// repeatWindow is how far back a trace looks for the same packet, which it then leaves out.
const repeatWindow = 6

// Trace is a readable account of a run.
type Trace struct {
	lines, recent []string
}

// NewTrace starts a trace with the scenario's machine and configurations.
func NewTrace(sc *Scenario) *Trace {
	t := &Trace{}
	t.heading(fmt.Sprintf("seed %d, loss %g, failures %g, stray bond %t", sc.Seed, sc.Loss, sc.Failures, sc.StrayBond))
	for i, sw := range sc.Switches {
		t.lines = append(t.lines, fmt.Sprintf("switch %d: %+v", i, sw))
	}
	for i, n := range sc.NICs {
		t.lines = append(t.lines, fmt.Sprintf("NIC %d: %+v", i, n))
	}
	for i, c := range sc.Configs {
		t.lines = append(t.lines, strings.TrimSpace(fmt.Sprintf("configuration %d: %s\n%s", i, c.Cmdline, c.File)))
	}
	return t
}

func (t *Trace) String() string { return strings.Join(t.lines, "\n") }

func (t *Trace) heading(text string) {
	if t != nil {
		t.lines = append(t.lines, "---- "+text)
	}
}

func (s *run) log(format string, args ...any) {
	t := s.trace
	if t == nil {
		return
	}
	text := fmt.Sprintf(format, args...)
	switch isPacket := strings.Contains(format, " sends ") || strings.Contains(format, " hears "); {
	case !isPacket:
		t.recent = nil
	case slices.Contains(t.recent, text):
		return
	default:
		t.recent = append(t.recent[max(len(t.recent)-repeatWindow, 0):], text)
	}
	t.lines = append(t.lines, fmt.Sprintf("%11.6f %s", s.elapsed().Seconds(), text))
}

func (s *run) logState() {
	if s.trace == nil {
		return
	}
	for _, l := range s.kernel.links[1:] {
		s.log("kernel: %d %s %s %s", l.Index, l.Name, l.MAC, s.snapshot(l, func(maker, netip.Addr) bool { return true }))
	}
}

// changed returns the name of the link that a change is for.
func changed(l *link, change kernel.Change) string {
	switch c := change.(type) {
	case kernel.Create:
		return c.Name
	case kernel.AddRule, kernel.DelRule:
		return "the rules"
	}
	if l == nil {
		return "a link that is gone"
	}
	return l.Name
}

func outcome(err error) string {
	if err == nil {
		return ""
	}
	return " FAILS: " + err.Error()
}

func describe(packet wire.Packet) string {
	switch p := packet.(type) {
	case wire.ARP:
		return fmt.Sprintf("ARP from %s to %s", p.SenderIP, p.TargetIP)
	case wire.UDP:
		if p.Dst.Addr().Is6() {
			return "DHCPv6 " + dhcpv6.MessageType(p.Payload[0]).String()
		}
		if d, err := dhcpv4.FromBytes(p.Payload); err == nil {
			return "DHCP " + d.MessageType().String()
		}
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", packet), "wire.")
}
