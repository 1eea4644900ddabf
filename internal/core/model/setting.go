package model

// Setting is one value for a kind of link. It is the same whichever source gave it.
type Setting struct {
	// Kind is the kind that owns the setting, and Key the kernel's name for it, such as "miimon".
	Kind, Key string
	// Port is the member that a per-port value is for. Empty is every member where the setting
	// is on a master, and the link itself where it is on a member.
	Port string
	// Value has passed the kind's check, and is in the form that the check gave it.
	// For a list it is the words that passed.
	Value string
	// Faults say what did not pass. The kind reports them, since it knows what each one costs.
	Faults []error
	// From is the setting as the user wrote it, for messages.
	From Option
	// SecretAt, unless nil, is the line that holds the value, or with no Line the file. Loading
	// puts that value into Secret. It says in Faults why it could not, or why that may be another version's.
	SecretAt *Pos
	Secret   Secret
}

// Edge is the place that makes a link stand on the link named Lower.
type Edge struct {
	Lower string
	Pos   Pos
}
