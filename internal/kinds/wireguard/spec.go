package wireguard

import (
	"cmp"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// overhead is the outer IPv6 and UDP headers, WireGuard's own, and its tag.
	overhead = 40 + 8 + 16 + 16
	// poll is how often the link is read, since what others or the peers do to it has no event.
	poll, keylessPoll = 10 * time.Second, time.Second
)

type spec struct {
	name string
	// keptDown is set for a link that never binds its port.
	keptDown bool
	// key is not known if the configuration has none, or it could not be read.
	key secret
	// port and mark are zero where any will do.
	port   uint16
	mark   uint32
	peers  []*peer
	routes []model.Route
	rules  []model.Rule
}

type secret struct {
	model.Secret
	// doubtful is set if the file has changed since the configuration was read. The key then replaces no other.
	doubtful bool
}

type peer struct {
	// Peer has an Endpoint only if the configuration gives an address.
	kernel.Peer
	// doubtful is as for a secret. unkeyed is set if the preshared key is not known, without which the peer must not be added.
	doubtful, unkeyed bool
	named             kind.Endpoint
	table             string
	metric            *uint32
}

var (
	_ kind.Handshaking = (*spec)(nil)
	_ kind.Exclusive   = (*spec)(nil)
	_ kind.Router      = (*spec)(nil)
	_ kind.Peered      = (*spec)(nil)
)

func (s *spec) Summary() []kind.Fact {
	facts := []kind.Fact{{Name: "peers", Value: kind.Number(len(s.peers))}}
	if len(s.peers) == 1 && s.peers[0].named.Port != 0 {
		facts = append(facts, kind.Fact{Name: "endpoint", Value: kind.Text(s.peers[0].endpoint())})
	}
	if s.port != 0 {
		facts = append(facts, kind.Fact{Name: "port", Value: kind.Number(s.port)})
	}
	return facts
}

func (s *spec) Peers() []kind.Peer {
	all := make([]kind.Peer, len(s.peers))
	for i, p := range s.peers {
		all[i] = kind.Peer{
			Key: p.Key.String(), Endpoint: p.endpoint(), Allowed: p.Allowed, Keepalive: p.Keepalive, Preshared: !p.PresharedKey.Equal(noPresharedKey),
		}
	}
	return all
}

// endpoint is empty for a peer that has to call.
func (p *peer) endpoint() string {
	if p.named.Port == 0 {
		return ""
	}
	return net.JoinHostPort(cmp.Or(p.named.Name, p.named.Addr.String()), strconv.Itoa(int(p.named.Port)))
}

// Claim is the port, which the kernel would refuse a second link, or leave it on a random one.
func (s *spec) Claim(string) string {
	if s.port == 0 || s.keptDown {
		return ""
	}
	return "the WireGuard port " + strconv.Itoa(int(s.port))
}

// Traits call no link an uplink that waits for a peer to call: it is usable with no network at all.
func (s *spec) Traits() kind.Traits {
	calls := len(s.peers) > 0
	for _, p := range s.peers {
		calls = calls && p.named.Port != 0
	}
	return kind.Traits{Uplink: calls, Overhead: overhead, Fragments: true, Bare: true}
}

// Create leaves the parent out, which is only waited for: the kernel sends by whichever route there is.
func (*spec) Create(int) kernel.Create { return kernel.Create{Kind: kindName} }

func (*spec) Fits(kind.View, int) bool { return true }

// Tune touches only what differs, so every other peer keeps its session. It removes only the peers
// of the previous configuration: another program may have added the rest.
func (s *spec) Tune(v kind.View) (steps []kind.Step) {
	have, index := cmp.Or(v.Self.WireGuard, &kernel.WireGuard{}), v.Self.Index
	if !s.key.Known() && s.peers == nil {
		return nil // What a missing file would have said is not known.
	}
	before, reloaded := v.Previous.(*spec)
	if !reloaded {
		before = &spec{}
	}
	set := func(interrupts bool, c kernel.SetWireGuard) {
		c.Index = index
		steps = append(steps, kind.Step{Changes: []kernel.Change{c}, Interrupts: interrupts && v.Self.Up})
	}
	if s.key.Known() && !s.key.Equal(have.PrivateKey) && (!s.key.doubtful || !have.PrivateKey.Known()) {
		set(have.PrivateKey.Known(), kernel.SetWireGuard{PrivateKey: s.key.Secret})
		steps = append(steps, forgetHandshakes(index, have)...)
	}
	if s.port != have.Port && (s.port != 0 || before.port == have.Port) {
		set(true, kernel.SetWireGuard{Port: &s.port})
	}
	if s.mark != have.Mark && (s.mark != 0 || before.mark == have.Mark) {
		set(false, kernel.SetWireGuard{Mark: &s.mark})
	}
	return append(steps, s.peerSteps(v, have, before)...)
}

// forgetHandshakes follows a new private key. The kernel drops the sessions, but goes on showing their handshakes, which would pass for proofs.
func forgetHandshakes(index int, have *kernel.WireGuard) []kind.Step {
	var ends []kernel.Change
	for _, p := range have.Peers {
		if p.Handshake != 0 {
			ends = append(ends, kernel.SetPeer{Index: index, Peer: p, Does: kernel.EndSession})
		}
	}
	if ends == nil {
		return nil
	}
	return []kind.Step{{Changes: ends, Interrupts: true}}
}

// peerSteps has few steps with many changes, since the link is read again after each step. It adds before
// it removes, so that an address which moves to another peer is never without one.
func (s *spec) peerSteps(v kind.View, have *kernel.WireGuard, before *spec) (steps []kind.Step) {
	index := v.Self.Index
	var gentle, cutting []kernel.Change
	unwanted := have.PeersByKey()
	earlierKeys := make(map[kernel.PeerKey]model.Secret, len(before.peers))
	for _, p := range before.peers {
		earlierKeys[p.Key] = p.PresharedKey
	}
	for _, p := range s.peers {
		found := unwanted[p.Key]
		delete(unwanted, p.Key)
		change := kernel.SetPeer{Index: index, Peer: &p.Peer, Does: p.edits(found)}
		switch {
		case change.Does == 0 || p.Key == have.PublicKey: // The kernel ignores a link's own key, so that a mesh can share one list.
		case found != nil && found.Handshake != 0 && change.Does&kernel.SetPresharedKey != 0 && !earlierKeys[p.Key].Equal(p.PresharedKey):
			// The old session would hide a wrong key for minutes, long after a trial has been confirmed.
			anew := p.Peer
			anew.Endpoint = found.Endpoint
			cutting = append(cutting, kernel.SetPeer{Index: index, Peer: &anew, Does: change.Does | kernel.EndSession})
		case change.Does&kernel.ClearAllowed != 0:
			cutting = append(cutting, change)
		default:
			gentle = append(gentle, change)
		}
	}
	for _, p := range before.peers {
		if unwanted[p.Key] != nil && !slices.Contains(v.Spared, kernel.PeerOf{Link: s.name, Key: p.Key}) {
			cutting = append(cutting, kernel.SetPeer{Index: index, Peer: &p.Peer, Does: kernel.RemovePeer})
		}
	}
	if gentle != nil {
		steps = append(steps, setting.Step(gentle...))
	}
	if cutting != nil {
		steps = append(steps, kind.Step{Changes: cutting, Interrupts: true})
	}
	return steps
}

// edits returns what the kernel's peer, which may be nil, lacks. Its endpoint may rightly differ, so that is the engine's to judge.
func (p *peer) edits(have *kernel.Peer) (edits kernel.PeerEdit) {
	if have == nil && p.unkeyed {
		return 0
	}
	if have == nil {
		return kernel.AddPeer
	}
	if !p.unkeyed && !p.doubtful && !p.PresharedKey.Equal(have.PresharedKey) {
		edits |= kernel.SetPresharedKey
	}
	if p.Keepalive != have.Keepalive {
		edits |= kernel.SetKeepalive
	}
	surplus := make(map[netip.Prefix]bool, len(have.Allowed))
	for _, prefix := range have.Allowed {
		surplus[prefix] = true
	}
	for _, prefix := range p.Allowed {
		if !surplus[prefix] {
			edits |= kernel.AddAllowed
		}
		delete(surplus, prefix)
	}
	if len(surplus) > 0 {
		edits |= kernel.ClearAllowed | kernel.AddAllowed
	}
	return edits
}

func (*spec) Carries(v kind.View) kind.Verdict {
	if w := v.Self.WireGuard; w == nil || !w.PrivateKey.Known() {
		return kind.Verdict{Code: reason.NoKey, Text: `has no private key; see "netup check"`, Poll: keylessPoll}
	}
	return kind.Verdict{Poll: poll}
}

// Flows has none, since the peers' addresses are the kernel's to say.
func (*spec) Flows(int) []kernel.Flow { return nil }

func (s *spec) Endpoints() []kind.Endpoint {
	all := make([]kind.Endpoint, len(s.peers))
	for i, p := range s.peers {
		all[i] = p.named
		all[i].Peer = p.Key
	}
	return all
}
