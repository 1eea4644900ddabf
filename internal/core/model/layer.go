package model

// Layer is what one source asks for, before it is merged with the others.
type Layer struct {
	*Config
	// Rank decides between sources that disagree: the higher one wins. No two layers have the same.
	Rank int
	// Wins tells the user that this source has won, as in "the file wins on a booted system".
	Wins string
}

// Source is one of the places that a configuration comes from. Its number is stored.
type Source uint8

// The sources. Of the three that are files, an earlier one ranks above a later one.
const (
	Interfaces Source = iota
	Keyfiles
	Networkd
	Arguments
	// Default is the source of the links that netup adds by itself.
	Default
)

func (s Source) String() string {
	return [...]string{"interfaces", "keyfiles", "networkd", "cmdline", "default"}[s]
}
