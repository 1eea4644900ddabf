package rehearse

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

const (
	kindBond, kindBridge, kindVLAN = "bond", "bridge", "vlan"

	vethInfoPeer = 1
	// The switch's side of a bond checks its ports each 100 ms, and asks for LACP frames each second.
	switchMIIMon, lacpFast = uint32(100), uint8(1)
)

// end returns the far link at which a link's untagged frames arrive, and makes it if need be.
// It is 0 for a link that leads nowhere.
func (n *network) end(l *model.Link) int {
	end, made := n.ends[l.Name]
	if made || n.err != nil {
		return end
	}
	switch spec := n.plan.Specs[l.Name]; {
	case l.Broken:
	case isDevice(l):
		end = n.plug(l)
	case l.Kind == kindBond:
		end = n.aggregate(l, spec)
	case l.Kind == kindBridge:
		// The ports of a bridge lead to separate networks, or there would be a loop. The first has the gateway.
		for _, member := range n.members(l) {
			end = cmp.Or(end, n.end(member))
		}
	case l.Kind == kindVLAN:
		trunk, tagged := n.trunk(n.link(l.Parent), spec)
		if end = trunk; trunk != 0 && tagged {
			end = n.up(n.create(kernel.Create{Kind: kindVLAN, Parent: trunk, Data: spec.Create(0).Data}))
		}
	}
	n.ends[l.Name] = end
	return end
}

// plug gives the machine a stand-in for a device.
func (n *network) plug(l *model.Link) int {
	match := matchOf(n.plan.Config, l)
	name := n.nameFor(l, match)
	n.nics[name] = true
	nic := kernel.Attrs("").With(unix.IFLA_IFNAME, name+"\x00").With(unix.IFLA_NET_NS_FD, kernel.Number(uint32(n.machine.Fd())))
	if mac, ok := macFor(match.MAC); ok {
		nic = nic.With(unix.IFLA_ADDRESS, string(mac[:]))
	}
	header := string(make([]byte, unix.SizeofIfInfomsg))
	port := n.up(n.create(kernel.Create{Kind: "veth", Data: kernel.Attrs("").With(vethInfoPeer, header+string(nic))}))
	if l.Name != n.late.slowPort {
		return port
	}
	behind := n.up(n.create(kernel.Create{Kind: kindBridge}))
	n.openPort = kernel.SetMaster{Index: port, Master: behind}
	return behind
}

// aggregate makes the switch's side of a bond: a bond of the same mode where the mode needs one, or else plain ports.
func (n *network) aggregate(l *model.Link, spec kind.Spec) int {
	peer := kernel.Create{Kind: kindBond, Data: spec.Create(0).Data.With(unix.IFLA_BOND_MIIMON, kernel.Number(switchMIIMon))}
	switch spec.Summary()[0].Value.(kind.Text) {
	case "802.3ad":
		peer.Data = peer.Data.With(unix.IFLA_BOND_AD_LACP_RATE, kernel.Number(lacpFast))
		n.cast = append(n.cast, "Behind "+l.Name+": a switch that speaks LACP")
	case "active-backup", "balance-tlb", "balance-alb":
		peer = kernel.Create{Kind: kindBridge}
	}
	master := n.up(n.create(peer))
	for _, member := range n.members(l) {
		if port := n.end(member); port != 0 {
			n.apply(kernel.SetUp{Index: port}, kernel.SetMaster{Index: port, Master: master}, kernel.SetUp{Index: port, Up: true})
		}
	}
	return master
}

// trunk returns the far link that carries a VLAN of parent, and whether the VLAN is tagged there.
func (n *network) trunk(parent *model.Link, vlan kind.Spec) (end int, tagged bool) {
	if !n.filtersVLANs(parent) {
		return n.end(parent), true
	}
	id := uint16(vlan.Create(0).Data.Uint(unix.IFLA_VLAN_ID))
	for _, member := range n.members(parent) {
		for _, r := range portVLANs(n.plan.Specs[parent.Name], member.Name) {
			if r.First <= id && id <= r.Last {
				return n.end(member), !r.Untagged
			}
		}
	}
	return n.end(parent), true
}

// portVLANs asks a bridge which VLANs it would give a new port.
func portVLANs(bridge kind.Spec, name string) (vlans []kernel.VLANRange) {
	self := &kernel.Link{Index: 1, Data: kernel.Attrs("").With(unix.IFLA_BR_VLAN_DEFAULT_PVID, kernel.Number(uint16(1)))}
	port := &kernel.Link{Index: 2, Master: self.Index, Name: name}
	for _, step := range bridge.(kind.Master).Join(kind.View{Self: kind.Port{Link: self}}, kind.Port{Link: port}) {
		for _, change := range step.Changes {
			if set, ok := change.(kernel.SetVLANs); ok && !set.Remove {
				vlans = append(vlans, set.VLANs...)
			}
		}
	}
	return vlans
}

func (n *network) filtersVLANs(l *model.Link) bool {
	return l.Kind == kindBridge && n.plan.Specs[l.Name].Summary()[1].Value == kind.Flag(true)
}

// members returns a link's named members, and those that its patterns would take on this machine.
func (n *network) members(l *model.Link) (members []*model.Link) {
	names := slices.Clone(l.Members)
	for _, name := range n.candidates() {
		takes := func(re *regexp.Regexp) bool { return re.MatchString(name) }
		wanted := slices.Contains(n.realNames, name) || len(names) == 0
		if wanted && !slices.Contains(names, name) && slices.ContainsFunc(l.MemberPatterns, takes) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		members = append(members, n.link(name))
	}
	return members
}

// candidates are names to try on a pattern: the real machine's, and then common ones.
func (n *network) candidates() []string {
	return slices.Concat(n.realNames, strings.Fields("eth0 eth1 eno1 ens1 enp1s0 enx020000000001"))
}

// nameFor returns a name that fits, and that no other link has or will have.
func (n *network) nameFor(l *model.Link, m model.Match) string {
	if m.Name == l.Name && l.Select == model.ByName || m.Nth > 1 && l.Select == model.ByName {
		return l.Name
	}
	pattern := cmp.Or(m.Name, "e[nt]*")
	names := append(n.candidates(), instance(pattern, "0"), instance(pattern, "1"))
	for i := 0; ; i++ {
		name := fmt.Sprint("eth", i-len(names))
		if i < len(names) {
			if fits, _ := path.Match(pattern, names[i]); !fits {
				continue
			}
			name = names[i]
		}
		if !n.nics[name] && !slices.ContainsFunc(n.plan.Links, func(l *model.Link) bool { return l.Name == name }) {
			return name
		}
	}
}

// instance returns a text that a simple shell pattern matches, with filler for each "*".
func instance(pattern, filler string) string {
	pattern = regexp.MustCompile(`\[(\w)[^]]*]`).ReplaceAllString(pattern, "$1")
	return strings.NewReplacer("*", filler, "?", "0").Replace(pattern)
}

func macFor(pattern string) (model.MAC, bool) {
	const filler = "02:00:00:00:00:01"
	head, tail, _ := strings.Cut(instance(pattern, "*"), "*")
	if pattern == "" || len(head)+len(tail) > len(filler) {
		return model.MAC{}, false
	}
	mac, err := model.ParseMAC(head + filler[len(head):len(filler)-len(tail)] + tail)
	return mac, err == nil
}
