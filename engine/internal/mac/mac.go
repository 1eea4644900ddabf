// Package mac chooses a link's MAC address, and keeps it: the DHCP identity hangs on it.
//
// The kernel would give a bond or bridge the address of whichever member came first. netup takes
// the configured one; else the boot device's; else the member's that it chose last time, unless that member now has
// another; else that of the first listed member that is present. An address goes with its reason, be that an
// option or a member, so that a reload ends as a boot would.
package mac

import (
	"cmp"
	"math/rand/v2"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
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
	// AnyMembers is set when a template gives the link members.
	AnyMembers bool
	// Copied is the address of the link that Source.CopyOf names, if it has one yet.
	Copied model.MAC
	// Boot is the address of the NIC that the machine booted from, if that is a member and the link is not in service yet.
	Boot   model.MAC
	Stored world.Record
	// Inherited is the address of the parent, for a kind that takes that.
	Inherited model.MAC
	// Governed is set while a master decides the link's address.
	Governed bool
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
	// Drawn is set when the kernel has drawn it at random, for a link that leads to no other machine.
	Drawn bool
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
	// drawn is set while addr is a member's random one. Such a member is there at once, and would otherwise
	// beat the NIC with another address at each boot.
	drawn bool
	// given is an address that the link is not to keep once its reason has gone, and original the one that it had before.
	given, original model.MAC
}

// NewDevice notes that the role has another kernel link, whose address may be the kernel's random one.
func (c *Choice) NewDevice(cfg *model.Link, source kind.Addressing) {
	c.pending, c.given, c.original = source.FromMember && cfg.TakesMembers(), model.MAC{}, model.MAC{}
}

// Reconfigured has the first members of a link that had none wait for the choice, as they would at a boot.
func (c *Choice) Reconfigured(before, now *model.Link, source kind.Addressing) {
	c.pending = c.pending || (source.FromMember && now.TakesMembers() && !before.TakesMembers())
}

// Recall goes back to an earlier choice.
func (c *Choice) Recall(r world.Record) { c.addr, c.from = r.MAC, r.MACFrom }

// Adopt goes on from the last daemon's record of this very link.
func (c *Choice) Adopt(r world.Record) { c.given, c.original = r.GivenMAC, r.OriginalMAC }

// Original returns the address that the link had before an option gave it another, or zero.
func (c *Choice) Original() model.MAC { return c.original }

// Pending reports whether the link waits for a member to take an address from.
func (c *Choice) Pending() bool { return c.pending }

// Lost reports whether the link has another address than the chosen one, as a bond has after its last member went.
func (c *Choice) Lost(have model.MAC) bool { return c.inForce && have != c.addr }

// Outdated reports whether the choice is a stored address of that member, which has turned out to have another now.
func (c *Choice) Outdated(m Member) bool {
	return !c.final && m.Name == c.from && !m.MAC.IsZero() && m.MAC != c.addr
}

// Yields reports whether the choice has to be made again before that member joins.
func (c *Choice) Yields(m Member) bool { return c.Outdated(m) || (c.drawn && newNIC(m)) }

func newNIC(m Member) bool { return m.Active && !m.Drawn && !m.Joined && !m.MAC.IsZero() }

// Choose returns the address that the link should have, or zero if it may keep its own.
func (c *Choice) Choose(f Facts) model.MAC {
	c.pending, c.drawn = false, false
	if asked := c.asked(f); !asked.IsZero() {
		return asked
	}
	if !c.addr.IsZero() && !lends(f, c.from) && !f.Pinned {
		c.given, c.addr, c.from, c.final = c.addr, model.MAC{}, "", false
	}
	if c.addr.IsZero() && f.Link != nil && f.Link.MAC == f.Stored.MAC && !lends(f, f.Stored.MACFrom) {
		c.given = f.Stored.MAC // The last daemon chose it under an earlier configuration.
	}
	if !f.Source.FromMember || !f.Config.TakesMembers() {
		return model.MAC{}
	}
	if c.addr.IsZero() || slices.ContainsFunc(f.Members, c.Outdated) {
		chosen := fromMember(f, c.given)
		c.addr, c.from, c.final = chosen.addr, chosen.from, false
	}
	c.drawn = !f.Pinned && slices.ContainsFunc(f.Members, func(m Member) bool { return m.Name == c.from && m.Drawn })
	if i := slices.IndexFunc(f.Members, newNIC); c.drawn && i >= 0 {
		c.given, c.addr, c.from, c.drawn = c.addr, f.Members[i].MAC, f.Members[i].Name, false
	}
	for _, m := range f.Members {
		// A reload that gives the lender another address ends as the next boot would.
		if m.Name == c.from && m.Chosen && !m.MAC.IsZero() && m.MAC != c.addr && !f.Pinned {
			c.given, c.addr = c.addr, m.MAC
		}
	}
	if i := slices.IndexFunc(f.Members, func(m Member) bool { return m.MAC == f.Boot }); i >= 0 && !f.Boot.IsZero() {
		c.addr, c.from = f.Boot, f.Members[i].Name // a DHCP reservation names that NIC
	}
	c.final, c.pending = c.final || slices.ContainsFunc(f.Members, joined), c.addr.IsZero()
	return c.addr
}

// asked returns the address that an option asks for, or zero.
func (c *Choice) asked(f Facts) model.MAC {
	switch {
	case !f.Config.MAC.IsZero():
		return f.Config.MAC
	case f.Config.RandomMAC:
		return c.random(f)
	case !f.Source.Fixed.IsZero():
		return f.Source.Fixed
	case !f.Copied.IsZero():
		c.addr, c.from, c.final = f.Copied, f.Source.CopyOf, true
	}
	return f.Copied
}

// lends reports whether the configuration still lets the link have the address of the one with that name.
// A member that a pattern picked may only be unplugged.
func lends(f Facts, from string) bool {
	return from != "" && (from == f.Config.Name || from == f.Source.CopyOf || slices.Contains(f.Config.Members, from) || len(f.Config.MemberPatterns) > 0 || f.AnyMembers)
}

func (c *Choice) random(f Facts) model.MAC {
	if c.addr.IsZero() && f.Stored.MACFrom == "" {
		c.addr = f.Stored.MAC
	}
	if c.addr.IsZero() || c.from != "" {
		c.addr, c.from, c.final = draw(f.Rand), "", false
	}
	return c.addr
}

func draw(r *rand.Rand) (addr model.MAC) {
	for i := range addr {
		addr[i] = byte(r.Uint32())
	}
	addr[0] = addr[0]&^1 | 2 // unicast, locally administered
	return addr
}

func fromMember(f Facts, given model.MAC) Choice {
	stored := Choice{addr: f.Stored.MAC, from: f.Stored.MACFrom}
	if i := slices.IndexFunc(f.Members, joined); i >= 0 && f.Link.MAC != given {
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
	for _, m := range f.Members {
		if m.Active && !m.MAC.IsZero() {
			return Choice{addr: m.MAC, from: m.Name}
		}
	}
	return Choice{}
}

// Set gives an existing link its address.
func (c *Choice) Set(f Facts) (r part.Result) {
	l, want := f.Link, c.Choose(f)
	asked := !c.asked(f).IsZero()
	c.inForce = want == c.addr && c.from != "" && (!asked || want == f.Copied)
	switch {
	case asked:
		if c.given.IsZero() && l.MAC != want && f.Config.Kind == "" && !f.Governed {
			c.original = l.MAC
		}
		if c.given.IsZero() || l.MAC != c.given {
			c.given = want
		}
	case f.Governed || c.pending:
	case l.MAC != c.given || want == c.given:
		c.given, c.original = model.MAC{}, model.MAC{}
	case want.IsZero():
		want = c.former(f)
	}
	switch {
	case want.IsZero() || want == l.MAC:
	case f.Governed && f.Config.Kind == "" && f.Master.MAC == l.MAC && l.MAC != l.OwnMAC():
		// Its master has given it that address.
	case c.inForce && c.given.IsZero() && f.HooksRan && slices.ContainsFunc(f.Members, joined):
		// A hook may have set it, and netup's choice is only a default.
	default:
		return change(f, want)
	}
	return r
}

func change(f Facts, to model.MAC) (r part.Result) {
	r.DoInterrupting(f.Link.Carrier, part.Optional, kernel.SetMAC{Index: f.Link.Index, MAC: to})
	if !f.Pinned {
		r.Steps[0].IfBusy = kernel.SetUp{Index: f.Link.Index} // many drivers take a new address only while the link is down
	}
	return r
}

// former returns the address that the link would have if netup had never given it one, or zero if that is not known.
func (c *Choice) former(f Facts) model.MAC {
	switch {
	case f.Config.Kind == "":
		return cmp.Or(c.original, f.Link.PermanentMAC)
	case f.Source.FromParent:
		return f.Inherited
	case c.original.IsZero():
		c.original = draw(f.Rand)
	}
	return c.original
}

// Restore gives a device that netup lets go its original address, unless something else has changed it since.
func (c *Choice) Restore(f Facts) (r part.Result) {
	if to := cmp.Or(c.original, f.Link.PermanentMAC); f.Link.MAC == c.given && !to.IsZero() && to != c.given {
		return change(f, to)
	}
	return r
}

// Save writes the choice into the record. With one member there is no choice to remember.
func (c *Choice) Save(r *world.Record, members int) {
	if !c.addr.IsZero() && (members > 1 || c.from == "") {
		r.MAC, r.MACFrom = c.addr, c.from
	} else if !c.addr.IsZero() && r.MACFrom != r.Name && r.MAC != c.addr {
		r.MAC, r.MACFrom = model.MAC{}, ""
	}
	r.GivenMAC, r.OriginalMAC = c.given, c.original
}
