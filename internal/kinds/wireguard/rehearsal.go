package wireguard

import (
	"hash/fnv"
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// A rehearsal has no peer's private key, and is not given the machine's. Its two ends use the examples of RFC 7748, section 6.1.
const (
	nearPrivate, nearPublic = "dwdtCnMYpX08FsFyUbJmRd9ML4frwJkqsXf7pR25LCo=", "hSDwCYkwp1R0i33ctD73Wg2/Og0mOBr066SpjqqbTmo="
	farPrivate, farPublic   = "XasIfmJKikt54X+Lg4AO5m87sSkmGLb9HC+LJ/+I4Os=", "3p7bfXt9wbTTW2HC7OQ1Nz+DQ8hbeGdNrfx+FG+IK08="
)

var _ kind.Keyed = (*spec)(nil)

func examplePeer(key string) (p kernel.Peer) {
	decoded, _ := decodeKey(key)
	copy(p.Key[:], decoded)
	p.PresharedKey = noPresharedKey
	return p
}

func exampleKey(key string) model.Secret {
	decoded, _ := decodeKey(key)
	return clamped(decoded)
}

// StandIn has one peer for all, at the first endpoint. A name gives way to an address from the range for tests.
func (s *spec) StandIn() kind.Spec {
	all := &peer{Peer: examplePeer(farPublic)}
	for _, p := range s.peers {
		if all.Allowed = append(all.Allowed, p.Allowed...); all.named.Port == 0 {
			all.named = p.named
		}
	}
	if all.named.Port != 0 {
		if all.named.Name != "" {
			all.named.Name, all.named.Addr = "", netip.AddrFrom4([4]byte{198, 19, 255, 254})
		}
		// The far ends of all links share one host, so each needs a port of its own.
		sum := fnv.New32()
		sum.Write([]byte(s.name))
		all.named.Port = uint16(1024 + sum.Sum32()%30000)
		all.Endpoint = netip.AddrPortFrom(all.named.Addr, all.named.Port)
	}
	standIn := *s
	standIn.key, standIn.peers = secret{Secret: exampleKey(nearPrivate)}, []*peer{all}
	return &standIn
}

func (*spec) Driver() kind.Driver { return kind.Driver{Feature: "a WireGuard link", Module: kindName} }

// FarEnd is for the Spec that StandIn has returned.
func (s *spec) FarEnd(int) kind.FarEnd {
	if len(s.peers) != 1 || !s.peers[0].Endpoint.IsValid() {
		return kind.FarEnd{}
	}
	at := s.peers[0].Endpoint
	return kind.FarEnd{
		Create: s.Create(0), Description: "one peer for all at " + at.Addr().String() + ", with stand-in keys", Peer: at.Addr(),
		Aim: func(index int, _ netip.Addr) []kernel.Change {
			near := examplePeer(nearPublic)
			near.Allowed = []netip.Prefix{model.IPv4.Default(), model.IPv6.Default()}
			return []kernel.Change{
				kernel.SetWireGuard{Index: index, PrivateKey: exampleKey(farPrivate)}, kernel.SetWireGuard{Index: index, Port: new(at.Port())},
				kernel.SetPeer{Index: index, Peer: &near, Does: kernel.AddPeer},
			}
		},
	}
}
