// Package veth is the link kind of virtual Ethernet pairs. Either end makes both, and the other finds itself made.
package veth

import (
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
)

// Kind reads and builds veth pairs.
var Kind vethKind

var _ kind.Ifupdown = Kind

const (
	kindName   = "veth"
	peerOption = "veth-peer-name"
)

type vethKind struct{}

func (vethKind) Schema() kind.Schema   { return kind.Schema{Name: kindName} }
func (vethKind) Dialect() kind.Dialect { return kind.Dialect{PeerOption: peerOption} }

func (vethKind) Recognise(_ string, options model.Options) (kind.Shape, bool) {
	return kind.Shape{}, kind.Uses(options, kindName) || options.Has(peerOption)
}

func (vethKind) Resolve(link *model.Link, around kind.Neighbours) (kind.Spec, []model.Problem) {
	return &spec{peer: link.Peer, peerPlanned: around.Peer != nil}, nil
}

type spec struct {
	// peer is empty where the kernel chooses the name.
	peer        string
	peerPlanned bool
}

func (s *spec) Summary() []kind.Fact {
	if s.peer == "" {
		return nil
	}
	return []kind.Fact{{Name: "peer", Value: kind.Text(s.peer)}}
}

func (*spec) Traits() kind.Traits { return kind.Traits{} }

func (s *spec) Create(int) kernel.Create { return kernel.Create{Kind: kindName, Peer: s.peer} }

// Fits lets a command move the peer to another namespace, and rename one that the plan has no link for.
func (s *spec) Fits(v kind.View, _ int) bool {
	if v.Peer == nil || s.peer == "" || setting.Named(v.Peer, s.peer) {
		return true
	}
	before, reloaded := v.Previous.(*spec)
	return !s.peerPlanned && (!reloaded || before.peer == s.peer)
}

// Tune sets a peer up that has no link in the plan, since this end has no carrier until then.
func (s *spec) Tune(v kind.View) []kind.Step {
	if s.peerPlanned || v.Peer == nil || v.Peer.Up || s.peer != "" && !setting.Named(v.Peer, s.peer) {
		return nil
	}
	return []kind.Step{setting.Step(kernel.SetUp{Index: v.Peer.Index, Up: true})}
}

func (*spec) Carries(kind.View) kind.Verdict { return kind.Verdict{} }
