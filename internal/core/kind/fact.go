package kind

import (
	"fmt"
	"net/netip"
)

// Fact is a setting that is worth showing. Its key in JSON is the kind's name, "_" and its Name.
type Fact struct {
	Name  string
	Value Scalar
}

// Scalar is a Text, a Number or a Flag.
type Scalar interface{ scalar() }

// The values of a Fact.
type (
	Text   string
	Number int
	Flag   bool
)

func (Text) scalar()   {}
func (Number) scalar() {}
func (Flag) scalar()   {}

// Peered is a Spec with peers, which "netup check" lists.
type Peered interface {
	Spec
	Peers() []Peer
}

// Peer is what may be shown of one. It has no secret.
type Peer struct {
	// Key is the start of its public key.
	Key      string         `json:"key"`
	Endpoint string         `json:"endpoint,omitempty"`
	Allowed  []netip.Prefix `json:"allowed_ips,omitempty"`
	// Keepalive is in seconds.
	Keepalive uint16 `json:"keepalive,omitempty"`
	Preshared bool   `json:"preshared_key,omitempty"`
}

// Words describe the peer in a line.
func (p *Peer) Words() []string {
	words := []string{p.Key}
	if p.Endpoint != "" {
		words = append(words, "at "+p.Endpoint)
	}
	if p.Keepalive != 0 {
		words = append(words, fmt.Sprint("keepalive ", p.Keepalive))
	}
	if p.Preshared {
		words = append(words, "with a preshared key")
	}
	if len(p.Allowed) == 0 {
		return append(words, "allows nothing")
	}
	words = append(words, "allows")
	for _, prefix := range p.Allowed {
		words = append(words, prefix.String())
	}
	return words
}
