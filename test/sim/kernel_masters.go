package sim

import (
	"bytes"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

const (
	modeActiveBackup, modeLACP = 1, 4

	// An 802.3ad bond passes traffic at first, and is then dark until both sides agree.
	lacpDark, lacpAgreed = 3 * time.Second, 9 * time.Second
	// The bits of an LACP port state.
	lacpActive, lacpInSync, lacpCollecting, lacpDefaulted, lacpExpired = 0x05, 0x08, 0x30, 0x40, 0x80

	portDisabled, portListening, portLearning, portForwarding = 0, 1, 2, 3
	// tick is the unit of a bridge's timers.
	tick = 10 * time.Millisecond
)

func defaultOptions(kind string) map[uint16]string {
	u8, u32 := kernel.Number[uint8], kernel.Number[uint32]
	switch kind {
	case "bond":
		return map[uint16]string{
			unix.IFLA_BOND_MODE: u8(0), unix.IFLA_BOND_MIIMON: u32(0),
			unix.IFLA_BOND_AD_LACP_RATE: u8(0), unix.IFLA_BOND_XMIT_HASH_POLICY: u8(0),
		}
	case "bridge":
		return map[uint16]string{unix.IFLA_BR_STP_STATE: u32(0), unix.IFLA_BR_FORWARD_DELAY: u32(1500)}
	}
	return map[uint16]string{}
}

func (l *link) bondMode() uint64 { return l.Data.Uint(unix.IFLA_BOND_MODE) }

// forceMonitor gives an 802.3ad bond the MII monitor that it cannot do without, and shows its aggregator.
func (l *link) forceMonitor() {
	if l.Kind != "bond" || l.bondMode() != modeLACP {
		return
	}
	data := kernel.Attrs("").With(unix.IFLA_BOND_AD_INFO, string(kernel.Attrs("").With(unix.IFLA_BOND_AD_INFO_AGGREGATOR, kernel.Number[uint16](1))))
	if l.Data.Uint(unix.IFLA_BOND_MIIMON) == 0 {
		data = data.With(unix.IFLA_BOND_MIIMON, kernel.Number[uint32](100))
	}
	l.setOptions(data)
}

func (k *linux) setData(l *link, c kernel.SetData) error {
	if c.Port || c.Kind != l.Kind {
		return unix.EOPNOTSUPP
	}
	_, mode := c.Data.Get(unix.IFLA_BOND_MODE)
	_, rate := c.Data.Get(unix.IFLA_BOND_AD_LACP_RATE)
	switch {
	case l.Kind != "bond":
	case rate && l.bondMode() != modeLACP:
		return unix.EACCES
	case mode && len(k.members(l)) > 0:
		return unix.ENOTEMPTY
	case (mode || rate) && l.Up:
		return unix.EBUSY
	}
	l.setOptions(c.Data)
	l.forceMonitor()
	return nil
}

func (k *linux) setMaster(l *link, index int) error {
	if l.Master == index {
		return nil
	}
	if k.release(l); index == 0 {
		return nil
	}
	master := k.byIndex(index)
	switch {
	case master == nil:
		return unix.EINVAL
	case master.Kind == "vrf":
		k.moveToTable(l, index, master.Table)
		return nil
	case k.hasMacvlan(l):
		return unix.EBUSY
	case master.Kind == "bridge":
		l.Master, master.hadPort = index, true
		return nil
	case master.Kind != "bond":
		return unix.EOPNOTSUPP
	case l.Up:
		return unix.EPERM
	}
	if !master.ownMAC && len(k.members(master)) == 0 {
		master.MAC = l.MAC
	}
	l.membership.mac, l.membership.mtu = l.MAC, l.MTU
	l.Master, l.MAC, l.MTU = index, master.MAC, master.MTU
	k.setUp(l, true)
	return nil
}

// release leaves a bond's member down, and a bond without members with a random address.
func (k *linux) release(l *link) {
	master, was := k.byIndex(l.Master), l.membership
	if master == nil {
		return
	}
	if master.Kind == "vrf" {
		k.moveToTable(l, 0, 0)
	}
	l.Master, l.PortData, l.membership = 0, "", membership{}
	if master.Kind != "bond" {
		return
	}
	l.MAC, l.MTU = was.mac, was.mtu
	k.setUp(l, false)
	if len(k.members(master)) == 0 {
		master.MAC, master.ownMAC = k.randomMAC(), false
	}
}

// age returns how long a member has been able to talk, or -1. It plans a look at each of the milestones.
func (k *linux) age(master, m *link, milestones ...time.Duration) time.Duration {
	switch {
	case !master.Up || !m.Carrier:
		m.membership.since = 0
		return -1
	case m.membership.since == 0:
		m.membership.since = k.now
		for _, d := range milestones {
			k.settleAfter(d)
		}
	}
	return k.now.Sub(m.membership.since)
}

func (k *linux) deriveBond(l *link) (carrier bool) {
	members, mode := k.members(l), l.bondMode()
	monitor := time.Duration(l.Data.Uint(unix.IFLA_BOND_MIIMON)) * time.Millisecond
	alive := func(m *link) bool { return k.age(l, m, monitor, lacpDark, lacpAgreed) >= monitor }
	hasActive := slices.ContainsFunc(members, func(m *link) bool { return alive(m) && m.membership.active })
	for _, m := range members {
		s, up := &m.membership, alive(m)
		s.active = up && (mode != modeActiveBackup || s.active || !hasActive)
		hasActive, carrier = hasActive || s.active, carrier || up
		s.passes, s.settled, s.state, m.MAC = s.active, s.active, 4+bit(up)+2*bit(s.active), l.MAC
		m.PortData = kernel.Attrs("").With(unix.IFLA_BOND_SLAVE_STATE, kernel.Number(uint8(bit(!s.active)))).
			With(unix.IFLA_BOND_SLAVE_MII_STATUS, kernel.Number(uint8(2*bit(!up))))
		if mode == modeLACP && up {
			k.negotiate(m)
		}
	}
	return carrier
}

func (k *linux) negotiate(m *link) {
	s := &m.membership
	actor, partner := uint8(lacpActive|lacpDefaulted|lacpExpired), uint16(0)
	switch age := k.now.Sub(s.since); {
	case age < lacpDark:
		s.settled = false
	case m.nic == nil || !m.nic.to.LACP:
		actor = lacpActive | lacpDefaulted | lacpInSync | lacpCollecting
	case age < lacpAgreed:
		actor, partner, s.passes, s.settled = lacpActive|lacpInSync, lacpActive, false, false
	default:
		actor = lacpActive | lacpInSync | lacpCollecting
		partner = uint16(actor)
	}
	m.PortData = m.PortData.With(unix.IFLA_BOND_SLAVE_AD_AGGREGATOR_ID, kernel.Number[uint16](1)).
		With(unix.IFLA_BOND_SLAVE_AD_ACTOR_OPER_PORT_STATE, kernel.Number(actor)).
		With(unix.IFLA_BOND_SLAVE_AD_PARTNER_OPER_PORT_STATE, kernel.Number(partner))
}

// deriveBridge follows the lowest MAC and MTU of the ports. A bridge that never had a port has carrier.
func (k *linux) deriveBridge(l *link) (carrier bool) {
	var delay time.Duration
	if l.Data.Uint(unix.IFLA_BR_STP_STATE) != 0 {
		delay = time.Duration(l.Data.Uint(unix.IFLA_BR_FORWARD_DELAY)) * tick
	}
	mac, mtu := model.MAC{}, defaultMTU
	for i, m := range k.members(l) {
		s := &m.membership
		switch age := k.age(l, m, delay, 2*delay); {
		case age < 0:
			s.state = portDisabled
		case age >= 2*delay || s.state == portForwarding:
			s.state = portForwarding
		case age >= delay:
			s.state = portLearning
		default:
			s.state = portListening
		}
		s.passes = s.state == portForwarding
		s.settled, carrier = s.passes, carrier || s.passes
		m.PortData = kernel.Attrs("").With(unix.IFLA_BRPORT_STATE, kernel.Number(uint8(s.state)))
		if i == 0 || bytes.Compare(m.MAC[:], mac[:]) < 0 {
			mac = m.MAC
		}
		if i == 0 || m.MTU < mtu {
			mtu = m.MTU
		}
	}
	if l.hadPort && !l.ownMAC {
		l.MAC = mac
	}
	if l.hadPort && !l.ownMTU {
		l.MTU = mtu
	}
	return carrier || !l.hadPort
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
