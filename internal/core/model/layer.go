package model

// Layer is what one source asks for, before it is merged with the others.
type Layer struct {
	*Config
	// Rank decides between sources that disagree: the higher one wins. No two layers have the same.
	Rank int
	// Wins tells the user that this source has won, as in "the file wins on a booted system".
	Wins string
}
