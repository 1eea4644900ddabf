// Package mac chooses a link's MAC address, and keeps it: the DHCP identity hangs on it.
//
// The kernel would give a bond or bridge the address of whichever member came first. netup takes
// the configured one; else the boot device's; else the member's that it chose last time, unless that member now has
// another; else that of the first listed member that is present.
package mac

import (
	"math/rand/v2"
	"slices"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// Facts describe one link.
type Facts struct {
	Config *model.Link
	// Source is zero for hardware.
	Source kind.Addressing
	// Link is nil until it is made. Master is its master in the kernel, if any.
	Link, Master *kernel.Link
	Members      []Member
	// Copied is the address of the link that Source.CopyOf names, if it has one yet.
	Copied model.MAC
	// Boot is the address of the NIC that the machine booted from, if that is a member and the link is not in service yet.
	Boot   model.MAC
	Stored world.Record
	// HooksRan is set when a hook may have changed the address.
	HooksRan bool
	// Pinned is set when the link may not be set down.
	Pinned bool
	Rand   *rand.Rand
}

// Member is a configured member.
type Member struct {
	Name string
	// MAC is the address that it can lend. It is zero while it has no final one.
	MAC            model.MAC
	Active, Joined bool
	// Chosen is set when that address is netup's choice or the configuration's, and not the hardware's.
	Chosen bool
}

func joined(m Member) bool { return m.Joined }

// Choice is the address that netup has picked for one role.
type Choice struct {
	addr model.MAC
	// from is the member that it came from. A random address has none.
	from string
	// pending is set while the link waits for a member to take an address from.
	pending bool
	// inForce is set when the link should have addr, and no option overrides that.
	inForce bool
	// final is set once a member has joined, after which the address stays.
	final bool
	// replaced is the choice before this one.
	replaced model.MAC
}

// NewDevice notes that the role has another kernel link, whose address may be the kernel's random one.
func (c *Choice) NewDevice(cfg *model.Link, source kind.Addressing) {
	c.pending = source.FromMember && cfg.TakesMembers()
}

// Pending reports whether the link waits for a member to take an address from.
func (c *Choice) Pending() bool { return c.pending }

// Lost reports whether the link has another address than the chosen one, as a bond has after its last member went.
func (c *Choice) Lost(have model.MAC) bool { return c.inForce && have != c.addr }

// Outdated reports whether the choice is a stored address of that member, which has turned out to have another now.
func (c *Choice) Outdated(m Member) bool {
	return !c.final && m.Name == c.from && !m.MAC.IsZero() && m.MAC != c.addr
}

// Choose returns the address that the link should have, or zero if it may keep its own.
func (c *Choice) Choose(f Facts) model.MAC {
	c.pending = false
	switch {
	case !f.Config.MAC.IsZero():
		return f.Config.MAC
	case f.Config.RandomMAC:
		return c.random(f)
	case !f.Source.Fixed.IsZero():
		return f.Source.Fixed
	case !f.Copied.IsZero():
		c.addr, c.from, c.final = f.Copied, f.Source.CopyOf, true
		return c.addr
	case !f.Source.FromMember || !f.Config.TakesMembers():
		return model.MAC{}
	}
	if c.addr.IsZero() || slices.ContainsFunc(f.Members, c.Outdated) {
		*c = fromMember(f)
	}
	// A reload that takes the lender away, or gives it another address, ends as the next boot would.
	if next := firstLender(f.Members); c.lenderLeft(f.Config) && !f.Pinned && !next.addr.IsZero() {
		c.replace(next.addr, next.from)
	}
	for _, m := range f.Members {
		if m.Name == c.from && m.Chosen && !m.MAC.IsZero() && !f.Pinned {
			c.replace(m.MAC, m.Name)
		}
	}
	if i := slices.IndexFunc(f.Members, func(m Member) bool { return m.MAC == f.Boot }); i >= 0 && !f.Boot.IsZero() {
		c.replace(f.Boot, f.Members[i].Name) // a DHCP reservation names that NIC
	}
	c.final, c.pending = c.final || slices.ContainsFunc(f.Members, joined), c.addr.IsZero()
	return c.addr
}

func (c *Choice) replace(addr model.MAC, from string) {
	if addr != c.addr {
		c.replaced = c.addr
	}
	c.addr, c.from = addr, from
}

func (c *Choice) random(f Facts) model.MAC {
	if c.addr.IsZero() && f.Stored.MACFrom == "" {
		c.addr = f.Stored.MAC
	}
	if c.addr.IsZero() || c.from != "" {
		*c = Choice{}
		for i := range c.addr {
			c.addr[i] = byte(f.Rand.Uint32())
		}
		c.addr[0] = c.addr[0]&^1 | 2 // unicast, locally administered
	}
	return c.addr
}

func fromMember(f Facts) Choice {
	stored := Choice{addr: f.Stored.MAC, from: f.Stored.MACFrom}
	if i := slices.IndexFunc(f.Members, joined); i >= 0 {
		// A link that is in use keeps what it has.
		if stored.addr == f.Link.MAC {
			return stored
		}
		lender := slices.IndexFunc(f.Members, func(m Member) bool { return m.MAC == f.Link.MAC })
		return Choice{addr: f.Link.MAC, from: f.Members[max(lender, i)].Name}
	}
	if stored.from == f.Config.Name {
		return stored // it had this one under ifupdown
	}
	for _, m := range f.Members {
		// A member with another address than last time means new hardware, or a cloned disk.
		if m.Name == stored.from && (m.MAC.IsZero() || m.MAC == stored.addr) {
			return stored
		}
	}
	return firstLender(f.Members)
}

// lenderLeft reports whether the member that gave the address is no longer configured as one. It
// needs its address for itself, and the next boot would not choose it either.
func (c *Choice) lenderLeft(cfg *model.Link) bool {
	return c.from != cfg.Name && len(cfg.MemberPatterns) == 0 && !slices.Contains(cfg.Members, c.from)
}

func firstLender(members []Member) Choice {
	for _, m := range members {
		if m.Active && !m.MAC.IsZero() {
			return Choice{addr: m.MAC, from: m.Name}
		}
	}
	return Choice{}
}

// Set gives an existing link its address.
func (c *Choice) Set(f Facts) (r part.Result) {
	l, want := f.Link, c.Choose(f)
	c.inForce = want == c.addr && c.from != ""
	switch {
	case want.IsZero() || want == l.MAC:
	case f.Master != nil && f.Config.Kind == "" && f.Master.MAC == l.MAC && l.MAC != l.OwnMAC():
		// Its master has given it that address.
	case c.inForce && f.HooksRan && l.MAC != c.replaced && slices.ContainsFunc(f.Members, joined):
		// A hook may have set it, and netup's choice is only a default.
	default:
		r.DoInterrupting(l.Carrier, part.Optional, kernel.SetMAC{Index: l.Index, MAC: want})
		if !f.Pinned {
			r.Steps[0].IfBusy = kernel.SetUp{Index: l.Index} // many drivers take a new address only while the link is down
		}
	}
	return r
}

// Save writes the choice into the record. With one member there is no choice to remember.
func (c *Choice) Save(r *world.Record, members int) {
	if !c.addr.IsZero() && (members > 1 || c.from == "" || !r.MAC.IsZero()) {
		r.MAC, r.MACFrom = c.addr, c.from
	}
}
