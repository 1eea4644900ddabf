// Package tunnel holds the link kinds that wrap packets in IP or GRE: gre, gretap, ipip, sit,
// ip6gre, ip6gretap and ip6tnl. They share their settings.
package tunnel

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

// driver is one kind of the family.
type driver struct {
	name, module string
	// fallback is the link that the module makes as it loads.
	fallback string
	// family is that of the outer packets.
	family model.Family
	// gre is set where a GRE header follows the outer one, and tap where an Ethernet header follows that.
	gre, tap bool
}

var drivers = []driver{
	{"gre", "ip_gre", "gre0", model.IPv4, true, false},
	{"gretap", "ip_gre", "gretap0", model.IPv4, true, true},
	{"ipip", "ipip", "tunl0", model.IPv4, false, false},
	{"sit", "sit", "sit0", model.IPv4, false, false},
	{"ip6gre", "ip6_gre", "ip6gre0", model.IPv6, true, false},
	{"ip6gretap", "ip6_gre", "ip6gre0", model.IPv6, true, true},
	{"ip6tnl", "ip6_tunnel", "ip6tnl0", model.IPv6, false, false},
}

// Kinds returns the family.
func Kinds() []kind.Kind {
	all := make([]kind.Kind, len(drivers))
	for i := range drivers {
		all[i] = &drivers[i]
	}
	return all
}

func (d *driver) Schema() kind.Schema {
	return kind.Schema{Name: d.name, Keys: setting.Keys(d.name, allOptions)}
}

func (d *driver) Resolve(link *model.Link, _ kind.Neighbours) (kind.Spec, []model.Problem) {
	r := &setting.Reader{Kind: d.name, Link: link}
	s := &spec{driver: d}
	sound := true
	for _, o := range allOptions {
		// With any but a tunable one wrong, the packets would go elsewhere, or be dropped there.
		sound = (r.Read(&s.values, o, link) || isTunable(o)) && sound
	}
	if s.has(local) {
		r.Drop(&s.values, localFrom, "beside a local end")
	}
	s.spreadFlags()
	s.dropForeign(r)
	if !sound || !s.readEnds(r) || !s.readEncap(r) {
		return nil, r.Problems
	}
	if s.family == model.IPv6 && s.remote.IsValid() && !s.local.IsValid() && !s.has(localFrom) {
		// Over IPv6 the kernel picks no source by the route, and sends nothing without one.
		if link.Parent == "" {
			r.Errorf(&model.Option{Name: local.Spellings[0]}, "%s has none, and sends nothing over IPv6 without; add it, or %s", value.Quote(link.Name), localFrom.Spellings[0])
			return nil, r.Problems
		}
		s.values.Set(localFrom, setting.Value{Wire: link.Parent})
	}
	s.settleFragmenting(r)
	return s, r.Problems
}

// spreadFlags lets a list of flags and an option for both directions give the options that they stand for.
func (s *spec) spreadFlags() {
	given := s.values.Get(flagList)
	for _, word := range value.Words(given.Wire) {
		o, text := flagMeaning(word)
		s.values.Set(o, setting.Value{Wire: o.Must(text).Wire, From: given.From})
	}
	for _, group := range [][3]*setting.Option{{key, inKey, outKey}, {checksum, inChecksum, outChecksum}, {sequence, inSequence, outSequence}} {
		for _, o := range group[1:] {
			if both, given := s.values.Lookup(group[0]); given && !s.has(o) {
				s.values.Set(o, both)
			}
		}
	}
}

func (s *spec) dropForeign(r *setting.Reader) {
	var foreign []*setting.Option
	if !s.gre {
		foreign = append(foreign, inKey, outKey, inChecksum, outChecksum, inSequence, outSequence)
	}
	if !s.gre || s.family == model.IPv6 {
		foreign = append(foreign, ignoreDF)
	}
	if s.family == model.IPv6 {
		foreign = append(foreign, pathMTU)
	} else {
		foreign = append(foreign, encapLimit, flowLabel)
	}
	for _, o := range foreign {
		r.Drop(&s.values, o, "on a tunnel of the kind "+s.name)
	}
}

// readEnds reports whether the kernel can make a tunnel between the two addresses.
func (s *spec) readEnds(r *setting.Reader) bool {
	s.local, _ = netip.AddrFromSlice([]byte(s.values.Get(local).Wire))
	s.remote, _ = netip.AddrFromSlice([]byte(s.values.Get(remote).Wire))
	for _, o := range []*setting.Option{local, remote} {
		end := s.values.Get(o)
		switch addr, _ := netip.AddrFromSlice([]byte(end.Wire)); {
		case !addr.IsValid():
			continue
		case model.FamilyOf(addr) != s.family:
			r.Errorf(&end.From, "%s is not an %s address, as the ends of a %s tunnel are; correct it, or the mode", addr, s.family, s.name)
		case addr.IsMulticast() && (o == local || !s.gre || !s.local.IsValid()):
			r.Errorf(&end.From, "%s is a multicast group, which only the remote end of a GRE tunnel with a local address may be", addr)
		case addr.Is6() && addr.IsLinkLocalUnicast() && (r.Link.Parent == "" || s.has(unbound)):
			r.Errorf(&end.From, "%s means something only on one link; name that with %s", addr, parentOptions[0])
		default:
			continue
		}
		return false
	}
	switch {
	case s.remote.IsValid() && s.remote == s.local:
		r.Errorf(new(s.values.Get(remote).From), "%s is the local end too; write the other machine's address", s.remote)
	case !s.remote.IsValid() && !s.local.IsValid() && !s.has(inKey) && (r.Link.Parent == "" || s.has(unbound)):
		// The kernel could not tell it from its own fallback device.
		r.Errorf(&model.Option{Name: remote.Spellings[0]}, "%s has neither end, and cannot be made without; add it", value.Quote(r.Link.Name))
	default:
		return true
	}
	return false
}

func (s *spec) readEncap(r *setting.Reader) bool {
	if s.value(encap).Uint() == 0 {
		r.Drop(&s.values, encapSource, "without "+encap.Spellings[0])
		r.Drop(&s.values, encapPort, "without "+encap.Spellings[0])
	} else if !s.has(encapPort) {
		r.Errorf(new(s.values.Get(encap).From), "the far end's UDP port is missing; add %s", encapPort.Spellings[0])
		return false
	}
	return true
}

// settleFragmenting keeps to what the kernel allows of the options that steer the DF bit.
func (s *spec) settleFragmenting(r *setting.Reader) {
	switch discovers := s.value(pathMTU).Uint() != 0; {
	case s.value(ignoreDF).Uint() != 0 && !s.has(pathMTU):
		s.values.Set(pathMTU, setting.Value{Wire: pathMTU.Must("no").Wire, From: s.values.Get(ignoreDF).From})
	case s.value(ignoreDF).Uint() != 0 && discovers:
		r.Drop(&s.values, ignoreDF, "with path MTU discovery")
	case !s.gre && !discovers && s.value(ttl).Uint() != 0:
		r.Drop(&s.values, pathMTU, "with a fixed TTL, for which the kernel always discovers the path's MTU")
	}
}
