package keyfile

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const (
	ethernet  = "ethernet"
	loopback  = "loopback"
	bond      = "bond"
	bridge    = "bridge"
	vlan      = "vlan"
	vxlan     = "vxlan"
	vrf       = "vrf"
	veth      = "veth"
	dummy     = "dummy"
	macvlan   = "macvlan"
	ipTunnel  = "ip-tunnel"
	wireGuard = "wireguard"
)

// types are all that NetworkManager has. netup makes those up to loopback.
// Where a file states none, the first that it has a group for is its type.
var types = strings.Fields(`bond bridge vlan vxlan vrf veth dummy macvlan ip-tunnel wireguard loopback
	6lowpan adsl bluetooth cdma generic geneve gsm hsr infiniband ipvlan macsec olpc-mesh ovs-bridge ovs-interface ovs-port
	pppoe team tun vpn wifi wifi-p2p wimax wpan ethernet`)

// coldplugGrace is the least wait for an absent NIC. NetworkManager has none, but it
// starts late enough to find the NICs that udev is still naming when netup starts.
const coldplugGrace = 5 * time.Second

// identify reads what other profiles may have to know of this one.
func (p *profile) identify() {
	c := p.group("connection")
	p.link.Pos = cmp.Or(c.pos, p.link.Pos)
	if c.flag("autoconnect", true) {
		p.link.Start = model.Auto
	}
	p.link.DeviceGrace = max(time.Duration(c.number("wait-device-timeout", -1, math.MaxInt32, 0))*time.Millisecond, coldplugGrace)
	p.priority = c.number("autoconnect-priority", -999, 999, 0)
	p.startsMembers = c.number("autoconnect-ports", -1, 1, c.number("autoconnect-slaves", -1, 1, 0)) == 1

	typ := p.readType()
	name := c.text("interface-name")
	if p.typ == bond || p.typ == bridge || p.typ == vlan {
		name = cmp.Or(name, p.group(p.typ).text("interface-name"))
	}
	if name.Value != "" && p.failed(&name, value.LinkName(name.Value)) {
		p.idle = true
	} else {
		p.name = name.Value
	}
	if p.typ == loopback {
		p.name = model.Loopback
	}
	p.link.Name = p.name
	if p.typ != ethernet && p.name != "" && p.byName[p.name] == nil {
		p.byName[p.name] = p
	}
	if p.typ != "" {
		p.refuseUnsupported(typ)
	}
}

func (p *profile) readType() model.Option {
	o := p.group("connection").text("type")
	if o.Value == "" {
		if i := slices.IndexFunc(types, func(typ string) bool { return p.byHeader[typ] != nil }); i >= 0 {
			o = p.group(types[i]).header()
			o.Value = types[i]
		}
	}
	switch typ := shortName(o.Value); {
	case slices.Contains(types, typ):
		p.typ = typ
		return o
	case typ == "":
		p.errorf(&o, "the profile has no type; add type=ethernet, or another, under [connection]")
	default:
		p.errorf(&o, "%s is no type of connection%s", value.Quote(typ), value.Hint(typ, types...))
	}
	p.link.Broken = true
	return o
}

func (p *profile) refuseUnsupported(typ model.Option) {
	if p.typ != ethernet && p.typ != loopback {
		p.chooseKind(typ)
		if p.link.Broken {
			return
		}
	}
	for _, name := range []string{"802-1x", "pppoe"} {
		if g := p.group(name); len(g.entries) > 0 {
			p.refuseDevice(g.header(), name)
			return
		}
	}
	for _, e := range slices.Concat(p.group(ethernet).entries, p.group("ethernet-s390-options").entries) {
		if strings.Contains(e.Name, "s390-") && e.Value != "" {
			p.refuseDevice(e.Option, "the channel devices of s390")
			return
		}
	}
}

// refuseDevice still reads which NIC is meant, so that no other profile takes it.
func (p *profile) refuseDevice(o model.Option, what string) {
	p.refuse(&o, what)
	p.readMatch()
}

// readEthernet reads the keys that hold for a link of any type.
func (p *profile) readEthernet() {
	g := p.group(ethernet)
	p.readMTU(g)
	if p.typ == loopback {
		p.readMTU(p.group(loopback))
	}
	o := g.text("cloned-mac-address")
	if p.typ == bridge {
		o = cmp.Or(o, p.group(bridge).text("mac-address"))
	}
	switch o.Value {
	case "", "permanent", "preserve":
	case "random":
		p.link.RandomMAC = true
	case "stable", "stable-ssid":
		p.errorf(&o, "netup does not support %s, which needs NetworkManager's secret key; write the address that the link has", value.Quote(o.Value))
	default:
		mac, err := parseMAC(o.Value)
		if !p.failed(&o, err) && !mac.IsUnicast() {
			p.errorf(&o, "%s cannot be a link's address; the first byte must be even, and not all may be zero", mac)
		} else {
			p.link.MAC = mac
		}
	}
}

func (p *profile) readMTU(g *group) {
	const least, most = 68, 1 << 16
	if g.word("mtu").Value != "0" {
		p.link.MTU = int(g.number("mtu", least, most, int64(p.link.MTU)))
	}
}
