package model

// Stanza is one iface stanza, as far as its hooks need it.
type Stanza struct {
	// Iface is the name on the iface line, with any alias label. Empty is the name of the NIC that a pattern matched.
	Iface string
	// Logical, Family, Method and Class are the hook variables LOGICAL, ADDRFAM, METHOD and CLASS.
	Logical, Family, Method, Class string
	// Awaits holds back the up commands until that lease is there.
	Awaits Awaits
	// Options become the IF_ variables. They are all but the commands, as written.
	Options  Options
	Commands []Command
	// NoScripts skips the if-*.d folders.
	NoScripts bool
	// Follows is, for an alias, the last link whose first stanza comes before this one.
	Follows string
	// Private is set when some user may not read one of its lines, or it has Keys. Only root learns what its hooks are and print.
	Private bool
	// Keys are the private keys that marks stand for in its Commands and Options. It is nil where there is no mark.
	Keys KeyRing
}

// Awaits names a lease.
type Awaits uint8

// The leases that a stanza can wait for.
const (
	AwaitsNothing Awaits = iota
	AwaitsDHCP4
	AwaitsDHCP6
)

// Phase is when a hook runs.
type Phase uint8

// The phases, in order. "up" is PostUp and "down" is PreDown.
const (
	PreUp Phase = iota
	PostUp
	PreDown
	PostDown
)

// String returns the hook variable PHASE.
func (p Phase) String() string { return [...]string{"pre-up", "post-up", "pre-down", "post-down"}[p] }

// Command is a line for /bin/sh.
type Command struct {
	Phase Phase
	// Text has a mark in the place of each key. The stanza's Keys give the text to run.
	Text string
	Pos  Pos
}

// Option is a name and a value as the user wrote them. On a line of a stanza, Name has "-" for every "_".
// The readers pass it by pointer, since a copy at each of their many calls would cost the binary 30 kB.
type Option struct {
	Name, Value string
	Pos         Pos
}

// Options are in the order in which they were written.
type Options []Option

// Last returns the last option of that name.
func (o Options) Last(name string) (Option, bool) {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].Name == name {
			return o[i], true
		}
	}
	return Option{}, false
}

// Has reports whether there is an option of that name.
func (o Options) Has(name string) bool {
	_, ok := o.Last(name)
	return ok
}
