package kernel

// Earlier is what the kernel had before a tried reload, and what no configuration tells. Its JSON form is part of the state format.
type Earlier struct {
	// Tables are those of the VRFs, by name.
	Tables map[string]uint32 `json:"tables,omitempty"`
	// Peers are those of the WireGuard links, whoever added them.
	Peers []PeerOf `json:"peers,omitempty"`
}

// PeerOf names one peer of a link.
type PeerOf struct {
	Link string  `json:"link"`
	Key  PeerKey `json:"key"`
}
