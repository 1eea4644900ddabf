package kernel

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/model"
)

// KeySize is the length of each of WireGuard's keys.
const KeySize = 32

// PeerKey is a public key.
type PeerKey [KeySize]byte

// String returns the start of the key, which tells the peers of one link apart.
func (k PeerKey) String() string { return base64.StdEncoding.EncodeToString(k[:6]) + "..." }

// WireGuard is the state of such a link. It changes with no event, and is as of the link's last one.
type WireGuard struct {
	// PrivateKey has the key's bytes, if the link has one.
	PrivateKey model.Secret
	PublicKey  PeerKey
	Port       uint16
	Mark       uint32
	Peers      []*Peer
}

// Peer is a far end of a WireGuard link.
type Peer struct {
	Key PeerKey
	// PresharedKey is all zeros if there is none.
	PresharedKey model.Secret
	// Endpoint follows the peer when its packets come from another address.
	Endpoint netip.AddrPort
	// Keepalive is in seconds. Zero is off.
	Keepalive uint16
	// Allowed are the inner addresses that are sent to it, and taken from it.
	Allowed []netip.Prefix

	// A change ignores the fields below.

	// Handshake is zero before the first, and another value after each. HandshakeAge is by the wall
	// clock, and grows also before the first, so that no reading repeats the last.
	Handshake      int64
	HandshakeAge   time.Duration
	Sent, Received uint64
}

// PeersByKey returns the peers. The link's state may be nil.
func (w *WireGuard) PeersByKey() map[PeerKey]*Peer {
	peers := map[PeerKey]*Peer{}
	if w != nil {
		for _, p := range w.Peers {
			peers[p.Key] = p
		}
	}
	return peers
}

// PeerFor returns the peer to which packets for an address go, or nil.
func (w *WireGuard) PeerFor(addr netip.Addr) (best *Peer) {
	longest := -1
	for _, p := range w.Peers {
		for _, allowed := range p.Allowed {
			if allowed.Contains(addr) && allowed.Bits() > longest {
				best, longest = p, allowed.Bits()
			}
		}
	}
	return best
}

// SetWireGuard sets the private key if that is known, and otherwise the port or the mark, whichever is not nil.
type SetWireGuard struct {
	Index      int
	PrivateKey model.Secret
	Port       *uint16
	Mark       *uint32
}

// SetPeer changes those fields of a peer that Does names, and adds the peer if need be.
type SetPeer struct {
	Index int
	Peer  *Peer
	Does  PeerEdit
}

// PeerEdit is a set of things to do to a peer.
type PeerEdit uint8

// The edits. AddPeer is all that makes a new peer.
const (
	SetPresharedKey PeerEdit = 1 << iota
	SetEndpoint
	SetKeepalive
	AddAllowed
	// ClearAllowed comes before AddAllowed. Packets are lost in between.
	ClearAllowed
	RemovePeer
	// EndSession makes the peer anew, so that only a new handshake lets packets pass. The change must have all of the peer's fields.
	EndSession

	AddPeer = SetPresharedKey | SetEndpoint | SetKeepalive | AddAllowed
)

func (SetWireGuard) change() {}
func (SetPeer) change()      {}

func (c SetWireGuard) String() string {
	switch {
	case c.Port != nil:
		return fmt.Sprint("set listen port ", *c.Port)
	case c.Mark != nil:
		return fmt.Sprintf("set fwmark %#x", *c.Mark)
	}
	return "set the private key"
}

func (c SetPeer) String() string {
	if c.Does == AddPeer || c.Does == RemovePeer {
		return pick(c.Does == AddPeer, "add peer ", "remove peer ") + c.Peer.Key.String()
	}
	if c.Does == EndSession {
		return "end the session of peer " + c.Peer.Key.String()
	}
	var fields []string
	for i, text := range []string{"the preshared key", "endpoint " + c.Peer.Endpoint.String(), fmt.Sprint("keepalive ", c.Peer.Keepalive), "the allowed IPs"} {
		if c.Does&(1<<i) != 0 {
			fields = append(fields, text)
		}
	}
	return "set " + strings.Join(fields, " and ") + " of peer " + c.Peer.Key.String()
}

// After returns the state that a SetWireGuard or a SetPeer leads to. It leaves w, which may be nil, as it is.
func (w *WireGuard) After(change Change) *WireGuard {
	next := &WireGuard{}
	if w != nil {
		*next = *w
	}
	switch c := change.(type) {
	case SetWireGuard:
		switch {
		case c.Port != nil:
			next.Port = *c.Port
		case c.Mark != nil:
			next.Mark = *c.Mark
		default:
			next.PrivateKey = c.PrivateKey
		}
	case SetPeer:
		changed, others := Peer{Key: c.Peer.Key}, make([]*Peer, 0, len(next.Peers)+1)
		for _, p := range next.Peers {
			if p.Key == changed.Key {
				changed = *p
			} else {
				others = append(others, p)
			}
		}
		if next.Peers = others; c.Does != RemovePeer {
			changed.edit(c)
			next.Peers = append(others, &changed)
		}
	}
	return next
}

func (p *Peer) edit(c SetPeer) {
	if c.Does&EndSession != 0 {
		*p, c.Does = Peer{Key: p.Key}, AddPeer
	}
	if c.Does&SetPresharedKey != 0 {
		p.PresharedKey = c.Peer.PresharedKey
	}
	if c.Does&SetEndpoint != 0 {
		p.Endpoint = c.Peer.Endpoint
	}
	if c.Does&SetKeepalive != 0 {
		p.Keepalive = c.Peer.Keepalive
	}
	if c.Does&AddAllowed != 0 { // Every change lists all that the peer is to have.
		p.Allowed = c.Peer.Allowed
	}
}
