package takeover

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

const ifstateFile = "/run/network/ifstate"

// inheritance is what netup takes over from the other manager.
type inheritance struct {
	records   map[string]*world.Record
	dhclients []dhclient
	dhcpcds   []dhcpcd
	notes     []string
}

func (in *inheritance) record(name string) *world.Record {
	if in.records[name] == nil {
		in.records[name] = &world.Record{Name: name}
	}
	return in.records[name]
}

// survey collects what the other manager has on the links. It changes nothing.
func (s *session) survey(plan *kind.Plan, live bool) (in inheritance, err error) {
	if !systemdRuns() {
		return in, nil // in a chroot, the links and processes are another machine's
	}
	if live && s.daemonRuns() {
		return in, fmt.Errorf("netup is running beside %s; stop it first, with \"systemctl stop netup\"", s.from())
	}
	nics, err := net.Interfaces()
	if err != nil {
		return in, err
	}
	devices := map[string]net.Interface{}
	for _, nic := range nics {
		devices[nic.Name] = nic
	}
	in.records = map[string]*world.Record{}
	for _, l := range plan.Links {
		in.keepMAC(l, devices)
	}
	err = s.from().survey(&in, plan, devices, live)
	return in, err
}

// readDhcpcds takes those of the links on which netup will run DHCPv4. Others go on running.
func (s *session) readDhcpcds(in *inheritance, links []*model.Link, devices map[string]net.Interface) error {
	for _, c := range runningDhcpcds() {
		device, cfg := devices[c.link], configOf(links, c.link, in.records[c.link] != nil && in.records[c.link].Inherited)
		if len(device.HardwareAddr) != len(model.MAC{}) || !cfg.DHCP4 {
			continue
		}
		r := in.record(c.link)
		if err := s.importDhcpcd(r, device, cfg); err != nil {
			return fmt.Errorf("cannot take %s over from dhcpcd: %w", c.link, err)
		}
		var kept []string
		for _, lease := range []*proto.Lease{r.DHCP4, r.DHCP6, cmp.Or(r.Routers, &proto.Lease{})} {
			for _, a := range lease.Addresses {
				if a.Valid != 0 {
					kept = append(kept, a.Prefix.String())
				}
			}
		}
		what := "has no address yet"
		if len(kept) > 0 {
			what = "keeps " + strings.Join(kept, ", ")
		}
		in.dhcpcds = append(in.dhcpcds, c)
		in.notes = append(in.notes, fmt.Sprintf("%s %s; netup goes on under dhcpcd's identity.", c.link, what))
	}
	return nil
}

// configOf returns a link's configuration. One that is ours without its name in the file came by a pattern, and may run DHCP.
func configOf(links []*model.Link, name string, ours bool) *model.Link {
	if i := slices.IndexFunc(links, func(l *model.Link) bool { return l.Name == name }); i >= 0 {
		return links[i]
	}
	return &model.Link{DHCP4: ours}
}

// readIfstate returns the links and aliases that ifupdown has brought up. It is nil without that file, as under ifupdown2.
func readIfstate() map[string]bool {
	text, err := os.ReadFile(ifstateFile)
	if err != nil {
		return nil
	}
	up := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if name, _, ok := strings.Cut(line, "="); ok {
			up[name] = true
		}
	}
	return up
}

// readHolds keeps each link as it is now: up or down, and with no hook to run again.
func (in *inheritance) readHolds(links []*model.Link, devices map[string]net.Interface, ifstate map[string]bool) {
	isUp := func(name string) bool { return devices[name].Flags&net.FlagUp != 0 }
	carries := map[string]bool{}
	for _, l := range links {
		if isUp(l.Name) {
			in.inherit(devices[l.Name])
			for _, lower := range l.Lower() {
				carries[lower] = true
			}
		}
	}
	for name := range ifstate {
		if isUp(name) {
			in.inherit(devices[name])
		}
	}
	for _, l := range links {
		_, present := devices[l.Name]
		switch {
		case l.Select != model.ByName || l.Name == model.Loopback:
		case l.Start == model.OnRequest && isUp(l.Name) && (ifstate[l.Name] || ifstate == nil && !carries[l.Name]):
			in.record(l.Name).Hold = world.HoldUp
		// A NIC that is absent was not taken down; it is late.
		case l.Start != model.OnRequest && len(l.Ifupdown.Stanzas) > 0 && !isUp(l.Name) && !carries[l.Name] &&
			len(ifstate) > 0 && !ifstate[l.Name] && (present || l.Kind != ""):
			in.record(l.Name).Hold = world.HoldDown
			in.notes = append(in.notes, fmt.Sprintf("%s is down, and stays so until \"ifup %[1]s\" or a reboot.", l.Name))
		}
		for _, alias := range l.Ifupdown.IdleAliases {
			if ifstate[alias] {
				in.record(alias).Hold = world.HoldUp
			}
		}
	}
}

func (in *inheritance) inherit(device net.Interface) {
	r := in.record(device.Name)
	r.Inherited, r.Index = true, device.Index
}

// keepMAC makes the address that udev gave a bridge or bond outlast a reboot. netup would take a
// member's, and to a DHCP server or a provider's filter that is another machine.
func (in *inheritance) keepMAC(l *model.Link, devices map[string]net.Interface) {
	mac := devices[l.Name].HardwareAddr
	lends := func(member string) bool { return slices.Equal(devices[member].HardwareAddr, mac) }
	if len(mac) == len(model.MAC{}) && len(l.Members)+len(l.MemberPatterns) > 0 && l.MAC.IsZero() && !l.RandomMAC && !slices.ContainsFunc(l.Members, lends) {
		r := in.record(l.Name)
		r.MAC, r.MACFrom = model.MAC(mac), l.Name
	}
}

// readDhclients takes the dhclients of the links on which netup will run that protocol. Others go on running.
func (s *session) readDhclients(in *inheritance, links []*model.Link, devices map[string]net.Interface) error {
	for _, c := range runningDhclients() {
		device, present := devices[c.link]
		if !present || len(device.HardwareAddr) != len(model.MAC{}) || !c.replacedBy(links, in.records[c.link]) {
			continue
		}
		addresses, err := s.addresses(c.link)
		if err != nil {
			return err
		}
		lease, err := c.lease(device, addresses)
		if err != nil {
			return fmt.Errorf("cannot import the lease of %s: %w", c.link, err)
		}
		r := in.record(c.link)
		if r.LeaseMAC = model.MAC(device.HardwareAddr); c.family == model.IPv4 {
			r.DHCP4 = lease
		} else {
			r.DHCP6 = lease
		}
		what := "has no lease yet"
		if lease.Expires != 0 {
			what = "keeps " + lease.Addresses[0].Prefix.String()
		}
		in.dhclients = append(in.dhclients, c)
		in.notes = append(in.notes, fmt.Sprintf("%s %s; netup goes on under dhclient's %s identity.", c.link, what, c.family))
	}
	return nil
}

func (c dhclient) replacedBy(links []*model.Link, r *world.Record) bool {
	i := slices.IndexFunc(links, func(l *model.Link) bool { return l.Name == c.link })
	if i < 0 {
		return r != nil && r.Inherited // ifupdown brought it up by a pattern
	}
	if c.family == model.IPv4 {
		return links[i].DHCP4
	}
	return links[i].IPv6 != model.IPv6Unasked
}
