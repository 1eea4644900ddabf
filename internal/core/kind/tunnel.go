package kind

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// Tunnel is the Spec of a link whose packets leave inside others. It works only while one of those can leave.
type Tunnel interface {
	Spec
	// Flows describe the outer packets to each far end that the configuration names. parent is as for Create.
	Flows(parent int) []kernel.Flow
}

// Handshaking is a Tunnel whose far ends are the peers that its kernel.Link shows. Tune makes the peers.
// The engine keeps their endpoints right, and has them shake hands where the machine depends on them.
type Handshaking interface {
	Tunnel
	// Endpoints has an entry for each peer.
	Endpoints() []Endpoint
}

// Endpoint is where the configuration says that a peer is: at a Name, or at an Addr. With no Port it does not say.
type Endpoint struct {
	Peer kernel.PeerKey
	Name string
	Addr netip.Addr
	Port uint16
}

// Router is a Spec from whose settings routes and rules follow. Loading adds them to the link's own.
type Router interface {
	Spec
	Routing() ([]model.Route, []model.Rule)
}
