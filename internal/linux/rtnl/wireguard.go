package rtnl

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

const (
	genericHeader = 4
	// allowedAtOnce keeps a list of allowed IPs within the 64 KiB of one attribute.
	allowedAtOnce = 1000
)

// wireGuardRequest looks the family's number up each time, since it changes when the module is loaded again.
func (c *Conn) wireGuardRequest(command uint8, flags, index int) (*nl.NetlinkRequest, error) {
	var family uint16
	find := request(unix.GENL_ID_CTRL, 0, header{unix.CTRL_CMD_GETFAMILY, 1, 0, 0}, text(unix.CTRL_ATTR_FAMILY_NAME, unix.WG_GENL_NAME))
	err := c.generic.ask(find, func(m message) { family = native.Uint16(attribute(m.body[genericHeader:], unix.CTRL_ATTR_FAMILY_ID)) })
	return request(int(family), flags, header{command, unix.WG_GENL_VERSION, 0, 0}, number(unix.WGDEVICE_A_IFINDEX, index)), err
}

// readWireGuard returns nil if the link has gone, or this process may not ask.
func (c *Conn) readWireGuard(index int) *kernel.WireGuard {
	req, err := c.wireGuardRequest(unix.WG_CMD_GET_DEVICE, unix.NLM_F_DUMP, index)
	for attempt := 0; attempt < dumpAttempts && (err == nil || errors.Is(err, errInterrupted)); attempt++ {
		w := &kernel.WireGuard{}
		if err = c.generic.ask(req, func(m message) { parseWireGuard(w, m.body[genericHeader:]) }); err == nil {
			return w
		}
	}
	return nil
}

func parseWireGuard(w *kernel.WireGuard, attrs []byte) {
	for typ, value := range attributes(attrs).all {
		switch typ {
		case unix.WGDEVICE_A_PRIVATE_KEY:
			w.PrivateKey = model.NewSecret(string(value))
		case unix.WGDEVICE_A_PUBLIC_KEY:
			copy(w.PublicKey[:], value)
		case unix.WGDEVICE_A_LISTEN_PORT:
			w.Port = native.Uint16(value)
		case unix.WGDEVICE_A_FWMARK:
			w.Mark = native.Uint32(value)
		case unix.WGDEVICE_A_PEERS:
			for _, peer := range attributes(value).all {
				var key kernel.PeerKey
				copy(key[:], attribute(peer, unix.WGPEER_A_PUBLIC_KEY))
				// A peer with many allowed IPs goes on in the next message.
				if len(w.Peers) == 0 || w.Peers[len(w.Peers)-1].Key != key {
					w.Peers = append(w.Peers, &kernel.Peer{Key: key})
				}
				parsePeer(w.Peers[len(w.Peers)-1], peer)
			}
		}
	}
}

func parsePeer(p *kernel.Peer, attrs []byte) {
	for typ, value := range attributes(attrs).all {
		switch typ {
		case unix.WGPEER_A_PRESHARED_KEY:
			p.PresharedKey = model.NewSecret(string(value))
		case unix.WGPEER_A_ENDPOINT:
			addr := value[4:8]
			if native.Uint16(value) == unix.AF_INET6 {
				addr = value[8:24]
			}
			p.Endpoint = netip.AddrPortFrom(parseIP(addr), binary.BigEndian.Uint16(value[2:]))
		case unix.WGPEER_A_PERSISTENT_KEEPALIVE_INTERVAL:
			p.Keepalive = native.Uint16(value)
		case unix.WGPEER_A_LAST_HANDSHAKE_TIME:
			at := time.Unix(int64(native.Uint64(value)), int64(native.Uint64(value[8:])))
			p.Handshake, p.HandshakeAge = at.UnixNano(), time.Since(at)
		case unix.WGPEER_A_RX_BYTES:
			p.Received = native.Uint64(value)
		case unix.WGPEER_A_TX_BYTES:
			p.Sent = native.Uint64(value)
		case unix.WGPEER_A_ALLOWEDIPS:
			for _, allowed := range attributes(value).all {
				addr, _ := netip.AddrFromSlice(attribute(allowed, unix.WGALLOWEDIP_A_IPADDR))
				p.Allowed = append(p.Allowed, netip.PrefixFrom(addr, int(attribute(allowed, unix.WGALLOWEDIP_A_CIDR_MASK)[0])))
			}
		}
	}
}

// changeWireGuard has the link read again, since no such change has an event.
func (c *Conn) changeWireGuard(index int, attr *nl.RtAttr) error {
	c.lateLinks[index] = struct{}{}
	c.wake()
	req, err := c.wireGuardRequest(unix.WG_CMD_SET_DEVICE, 0, index)
	if err != nil {
		return err
	}
	req.AddData(attr)
	return c.generic.do(req)
}

func (c *Conn) setWireGuard(change kernel.SetWireGuard) error {
	attr := nl.NewRtAttr(unix.WGDEVICE_A_PRIVATE_KEY, []byte(change.PrivateKey.Reveal()))
	switch {
	case change.Port != nil:
		attr = nl.NewRtAttr(unix.WGDEVICE_A_LISTEN_PORT, nl.Uint16Attr(*change.Port))
	case change.Mark != nil:
		attr = nl.NewRtAttr(unix.WGDEVICE_A_FWMARK, nl.Uint32Attr(*change.Mark))
	}
	return c.changeWireGuard(change.Index, attr)
}

func (c *Conn) setPeer(change kernel.SetPeer) error {
	if change.Does&kernel.EndSession != 0 {
		if err := c.setPeer(kernel.SetPeer{Index: change.Index, Peer: change.Peer, Does: kernel.RemovePeer}); err != nil {
			return err
		}
		change.Does = kernel.AddPeer
	}
	var allowed []netip.Prefix
	if change.Does&kernel.AddAllowed != 0 {
		allowed = change.Peer.Allowed
	}
	for does := change.Does; ; does = kernel.AddAllowed {
		now := allowed[:min(len(allowed), allowedAtOnce)]
		allowed = allowed[len(now):]
		if err := c.changeWireGuard(change.Index, nest(unix.WGDEVICE_A_PEERS, peerAttr(change.Peer, does, now))); err != nil || len(allowed) == 0 {
			return err
		}
	}
}

func peerAttr(p *kernel.Peer, does kernel.PeerEdit, allowed []netip.Prefix) *nl.RtAttr {
	peer := nest(0, nl.NewRtAttr(unix.WGPEER_A_PUBLIC_KEY, p.Key[:]))
	if does&kernel.RemovePeer != 0 {
		peer.AddChild(number(unix.WGPEER_A_FLAGS, unix.WGPEER_F_REMOVE_ME))
	} else if does&kernel.ClearAllowed != 0 {
		peer.AddChild(number(unix.WGPEER_A_FLAGS, unix.WGPEER_F_REPLACE_ALLOWEDIPS))
	}
	if does&kernel.SetPresharedKey != 0 && p.PresharedKey.Known() {
		peer.AddRtAttr(unix.WGPEER_A_PRESHARED_KEY, []byte(p.PresharedKey.Reveal()))
	}
	if does&kernel.SetEndpoint != 0 && p.Endpoint.IsValid() {
		peer.AddRtAttr(unix.WGPEER_A_ENDPOINT, sockaddr(p.Endpoint))
	}
	if does&kernel.SetKeepalive != 0 {
		peer.AddRtAttr(unix.WGPEER_A_PERSISTENT_KEEPALIVE_INTERVAL, nl.Uint16Attr(p.Keepalive))
	}
	list := nest(unix.WGPEER_A_ALLOWEDIPS)
	for _, prefix := range allowed {
		list.AddChild(nest(0, nl.NewRtAttr(unix.WGALLOWEDIP_A_FAMILY, nl.Uint16Attr(uint16(familyOf(prefix.Addr())))),
			ipAttr(unix.WGALLOWEDIP_A_IPADDR, prefix.Addr()), nl.NewRtAttr(unix.WGALLOWEDIP_A_CIDR_MASK, []byte{byte(prefix.Bits())})))
	}
	peer.AddChild(list)
	return peer
}

func sockaddr(to netip.AddrPort) []byte {
	b, at := make([]byte, unix.SizeofSockaddrInet4), 4
	if to.Addr().Is6() {
		b, at = make([]byte, unix.SizeofSockaddrInet6), 8
	}
	native.PutUint16(b, uint16(familyOf(to.Addr())))
	binary.BigEndian.PutUint16(b[2:], to.Port())
	copy(b[at:], to.Addr().AsSlice())
	return b
}
