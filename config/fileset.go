package config

// FileDigest is Digest for the files alone, so it stays the same when the kernel arguments change.
func (s *Sources) FileDigest() string { return (&Sources{}).WithFiles(s).Digest() }

// WithFiles returns the kernel arguments of s with the files of other.
func (s *Sources) WithFiles(other *Sources) *Sources {
	mixed := *s
	mixed.path, mixed.files, mixed.listings, mixed.loans = other.path, other.files, other.listings, other.loans
	mixed.choices, mixed.host = other.choices, other.host
	return &mixed
}
