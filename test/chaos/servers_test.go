package chaos

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto/dhcptest"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/test/internal/lab"
)

const (
	advertPeriod   = 2 * time.Second
	routerLifetime = 30 * time.Minute
	// Leases last an hour but are renewed this soon, so that a NAK has a request to answer.
	renewSeconds = 4
)

// A site is a switch with its routers, and the DHCP and advertising that the test does for them.
type site struct {
	*lab.Network
	net     int
	routers []*lab.PluggedRouter
	servers []*dhcptest.Server4
	frames  *os.File
}

func (r *run) newSite(number int) *site {
	n := r.truth.networks[number]
	s := &site{Network: lab.NewBareSwitch(r.t, "switch "+networkName(number)), net: number}
	for i := range n.routers {
		s.routers = append(s.routers, s.PlugRouter(routerAddress(number, ipv4, i), routerAddress(number, ipv6, i), routerLinkLocal(number, i)))
	}
	for i := range n.servers {
		var gateways []byte
		for router := range n.routers {
			if !r.truth.routerless(number) && (n.servers == 1 || router == i) {
				gateways = append(gateways, routerAddress(number, ipv4, router).Addr().AsSlice()...)
			}
		}
		s.servers = append(s.servers, &dhcptest.Server4{
			Address: routerAddress(number, ipv4, i), MAC: model.MAC(s.routers[i].Port.MAC),
			Next: address(number, ipv4, 40+40*i).Addr(), Seconds: 3600,
			Options: dhcpv4.Options{3: gateways, 6: lab.DNS4.AsSlice(), 58: be.AppendUint32(nil, renewSeconds)},
			Quiet:   n.servers > 1, // Neither refuses the other's leases.
		})
		// Without a socket, the router would answer each renewal with "port unreachable".
		var sink net.PacketConn
		must(r.t, s.routers[i].Do(func() (err error) {
			sink, err = net.ListenPacket("udp4", ":67")
			return err
		}))
		r.t.Cleanup(func() { sink.Close() })
	}
	s.frames = listenOnSwitch(r.t, s.Network)
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.serve(s)
	}()
	r.t.Cleanup(func() {
		s.frames.Close()
		<-done
	})
	return s
}

// serve answers requests and advertises until the site's file is closed.
func (r *run) serve(s *site) {
	buf := make([]byte, 2048)
	for next := time.Now(); s.frames.SetReadDeadline(next) == nil; {
		size, err := s.frames.Read(buf)
		r.mu.Lock()
		switch frame := buf[:size]; {
		case errors.Is(err, os.ErrDeadlineExceeded):
			r.advertiseAll(s, nil)
			next = time.Now().Add(advertPeriod)
		case err != nil: // The file is closed, which ends the loop.
		case be.Uint16(frame[etherType:]) == unix.ETH_P_IPV6:
			r.advertiseAll(s, frame)
		default:
			r.answerDHCP(s, frame[udpPayload4:])
		}
		r.mu.Unlock()
	}
}

func (r *run) send(s *site, frame []byte) {
	// The kernel reports a frame that met a port on its way down.
	if _, err := s.frames.Write(frame); err != nil && !errors.Is(err, unix.ENOBUFS) {
		r.note(fmt.Sprintf("a frame on %s was lost: %v", networkName(s.net), err))
	}
}

func (s *site) advert(router int, lifetime time.Duration) advert {
	return advert{
		fromMAC: s.routers[router].Port.MAC, from: routerLinkLocal(s.net, router).Addr(),
		toMAC: allNodesMAC, to: netip.IPv6LinkLocalAllNodes(), prefix: subnets[s.net][ipv6], lifetime: lifetime,
	}
}

// advertiseAll answers a solicitation, or with nil sends the periodic advertisements.
func (r *run) advertiseAll(s *site, request []byte) {
	for i := range s.routers {
		if !r.truth.advertising(s.net, i) {
			continue
		}
		a := s.advert(i, routerLifetime)
		// An advertisement to one host proves a router alive, so a dead one never sends that.
		if request != nil && r.truth.networks[s.net].unicast && !r.truth.routers[s.net][i].dead {
			if asker := netip.AddrFrom16([16]byte(request[source6:])); !asker.IsUnspecified() {
				a.to, a.toMAC = asker, request[6:12]
			}
		}
		r.send(s, a.frame())
	}
}

func (r *run) answerDHCP(s *site, payload []byte) {
	request, err := dhcpv4.FromBytes(payload)
	if err != nil {
		r.t.Errorf("netup sent a malformed DHCP request: %v", err)
		return
	}
	link, known := r.linkOf(request.ClientHWAddr)
	if !known {
		r.t.Errorf("a DHCP request came from %v, which is no NIC's address", request.ClientHWAddr)
		return
	}
	for i, server := range s.servers {
		if r.truth.routers[s.net][i].serverDead {
			continue
		}
		packet, answered := server.Answer(wire.UDP{Payload: payload})
		if !answered {
			continue
		}
		reply, err := dhcpv4.FromBytes(packet.Payload)
		if err != nil {
			r.t.Error(err)
			return
		}
		selecting, renewing := request.ServerIdentifier() != nil, !request.ClientIPAddr.IsUnspecified()
		if a, due := r.refusals[link]; due && !selecting && reply.MessageType() == dhcpv4.MessageTypeAck {
			delete(r.refusals, link)
			if a.newAddress {
				delete(server.Leases, model.MAC(request.ClientHWAddr))
			}
			reply.YourIPAddr, reply.Options = nil, dhcpv4.Options{53: dhcpv4.MessageTypeNak.ToBytes(), 54: reply.Options[54]}
			packet.Payload = reply.ToBytes()
		}
		to, now := broadcast, r.now()
		switch kind := reply.MessageType(); {
		case kind == dhcpv4.MessageTypeNak:
			r.truth.refused(link, now)
			r.faults = append(r.faults, span{now, now + inFlight})
			r.note(fmt.Sprintf("%s%d sends %s a NAK", networkName(s.net), i+1, nicName(link)))
		case kind == dhcpv4.MessageTypeAck && renewing:
			to, packet.Dst = request.ClientHWAddr, netip.AddrPortFrom(server.Leases[model.MAC(request.ClientHWAddr)], dhcpv4.ClientPort)
		case kind == dhcpv4.MessageTypeAck:
			r.truth.granted(link, s.net, now)
			r.note(fmt.Sprintf("%s%d leases %v to %s", networkName(s.net), i+1, reply.YourIPAddr, nicName(link)))
		}
		r.send(s, udpFrame(to, packet))
	}
}
