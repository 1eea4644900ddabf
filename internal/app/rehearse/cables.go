package rehearse

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/pattern"
	"github.com/netup/netup/internal/core/slices"
)

const vethInfoPeer = 1

// end returns the far link at which a link's untagged frames arrive, and makes it if need be.
// It is 0 for a link that leads nowhere.
func (n *network) end(l *model.Link) int {
	end, made := n.ends[l.Name]
	if made || n.err != nil {
		return end
	}
	n.ends[l.Name] = 0 // A pair may lead back here.
	switch spec, rehearsed := n.plan.Specs[l.Name].(kind.Rehearsed); {
	case l.Broken:
	case nics.IsDevice(l) && isMatched(l) && l.Source != model.Default:
		end = n.plugMatched(l)
	case nics.IsDevice(l):
		end = n.plug(l)
	case l.Peer != "":
		end = n.behindPeer(l)
	case rehearsed:
		end = n.answer(l, spec)
	}
	if n.ends[l.Name] = end; end == 0 {
		delete(n.ends, l.Name) // Asked from the other side of a pair, it may lead somewhere.
	}
	return end
}

// behindPeer returns the far link of the master that the other end of a pair is in.
func (n *network) behindPeer(l *model.Link) int {
	for _, master := range n.plan.Links {
		if slices.Contains(master.Members, l.Peer) {
			return n.end(master)
		}
	}
	return 0
}

// answer makes the far end that a link's kind asks for.
func (n *network) answer(l *model.Link, spec kind.Rehearsed) (end int) {
	parent := 0
	// The far side has no VRFs, so there a tunnel that leaves by one just follows the routes.
	if l.Parent != "" && !is[kind.VRF](n.plan.Specs[l.Parent]) {
		var untagged bool
		if parent, untagged = n.trunk(n.link(l.Parent), spec); parent == 0 || untagged {
			return parent
		}
	}
	far := spec.FarEnd(parent)
	if far.OnParent {
		return parent
	}
	if far.Create.Kind == "" {
		return n.firstEnd(n.members(l))
	}
	end = n.up(n.create(far.Create))
	if is[kind.Tunnel](spec) {
		n.tunnels, n.tunnelOf[end] = append(n.tunnels, tunnel{far, l, end}), end
	} else {
		n.tunnelOf[end] = n.tunnelOf[parent]
		n.describe(l, far.Description)
	}
	for _, member := range n.members(l) {
		if port := n.end(member); port != 0 {
			n.apply(kernel.SetUp{Index: port}, kernel.SetMaster{Index: port, Master: end}, kernel.SetUp{Index: port, Up: true})
		}
	}
	return end
}

func is[T kind.Spec](spec kind.Spec) bool {
	_, ok := spec.(T)
	return ok
}

// firstEnd cables all the members, and returns the far link of the first. One behind a tunnel counts
// last, since the tunnel may itself run over the master.
func (n *network) firstEnd(members []*model.Link) int {
	var direct, tunnelled int
	for _, member := range members {
		if end := n.end(member); n.tunnelOf[end] == 0 {
			direct = cmp.Or(direct, end)
		} else {
			tunnelled = cmp.Or(tunnelled, end)
		}
	}
	return cmp.Or(direct, tunnelled)
}

// describe tells the user what stands behind a link, unless that is nothing.
func (n *network) describe(l *model.Link, what string) {
	name := l.Name
	if l.Select == model.EveryNIC {
		name = "one NIC"
	}
	if what != "" {
		n.cast = append(n.cast, "Behind "+name+": "+what)
	}
}

// plug gives the machine a stand-in for a device.
func (n *network) plug(l *model.Link) int {
	match := nics.MatchOf(n.plan.Config, l)
	mac, _ := macFor(match.MAC)
	port := n.cable(n.nameFor(l, match), mac)
	if l.Name != n.late.slowPort {
		return port
	}
	behind := n.up(n.create(kernel.Create{Kind: "bridge"}))
	n.openPort = kernel.SetMaster{Index: port, Master: behind}
	return behind
}

// cable makes a NIC, with any MAC if that is zero, and returns its far end.
func (n *network) cable(name string, mac model.MAC) int {
	n.nics[name] = true
	nic := kernel.Attrs("").With(unix.IFLA_IFNAME, name+"\x00").With(unix.IFLA_NET_NS_FD, kernel.Number(uint32(n.machine.Fd())))
	if !mac.IsZero() {
		nic = nic.With(unix.IFLA_ADDRESS, string(mac[:]))
	}
	header := string(make([]byte, unix.SizeofIfInfomsg))
	return n.up(n.create(kernel.Create{Kind: "veth", Data: kernel.Attrs("").With(vethInfoPeer, header+string(nic))}))
}

// trunk returns the far link that carries the frames of a child of parent, and whether parent takes off their VLAN tag.
func (n *network) trunk(parent *model.Link, child kind.Spec) (end int, untagged bool) {
	filter, filters := n.plan.Specs[parent.Name].(kind.VLANFilter)
	vlan, tagged := child.(kind.Tagged)
	if !filters || !tagged {
		return n.end(parent), false
	}
	id, _ := vlan.Tag()
	for _, member := range n.members(parent) {
		for _, r := range slices.Backward(filter.MemberVLANs(member.Name)) {
			if r.First <= id && id <= r.Last {
				return n.end(member), r.Untagged
			}
		}
	}
	return n.end(parent), false
}

// members returns a link's named members, and those that its patterns would take on this machine.
func (n *network) members(l *model.Link) (members []*model.Link) {
	names := slices.Clone(l.Members)
	for _, name := range n.candidates() {
		takes := func(p *pattern.Pattern) bool { return p.MatchString(name) }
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
func instance(glob, filler string) string {
	for glob = strings.ReplaceAll(glob, `\`, ""); ; {
		before, rest, _ := strings.Cut(glob, "[")
		set, after, closed := strings.Cut(rest, "]")
		if !closed || set == "" {
			return strings.NewReplacer("*", filler, "?", "0").Replace(glob)
		}
		if set[0] == '!' || set[0] == '^' {
			set = "x"
		}
		glob = before + set[:1] + after
	}
}

func macFor(glob string) (model.MAC, bool) {
	const filler = "02:00:00:00:00:01"
	head, tail, _ := strings.Cut(instance(glob, "*"), "*")
	if glob == "" || len(head)+len(tail) > len(filler) {
		return model.MAC{}, false
	}
	mac, err := model.ParseMAC(head + filler[len(head):len(filler)-len(tail)] + tail)
	return mac, err == nil
}
