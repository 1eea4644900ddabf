package model

// Hidden stands for the value of a password or a private key.
const Hidden = "<hidden>"

// Secret is a value that no message can print: fmt shows a pointer to a string as its address,
// however deep it lies, and JSON leaves it out. The zero Secret is one that is not known.
type Secret struct{ value *string }

// NewSecret returns a Secret that is known.
func NewSecret(value string) Secret { return Secret{&value} }

// Known reports whether there is a value.
func (s Secret) Known() bool { return s.value != nil }

// Reveal returns the value, or "". It is only for checking the value, and for handing it to the kernel.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// Equal reports whether both have the same value.
func (s Secret) Equal(other Secret) bool { return s.Reveal() == other.Reveal() }

func (Secret) String() string { return Hidden }
