// Package packet sends and receives the packets of package wire, with a packet socket for each link.
package packet

import (
	"errors"
	"sync"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

const (
	// Closing a packet socket blocks a thread for some milliseconds. closeDelay keeps that away
	// from what the caller does next, and maxClosing bounds the threads.
	closeDelay = 50 * time.Millisecond
	maxClosing = 16
)

// Sockets holds a packet socket for each link that listens. Only one goroutine may call its methods.
//
// A socket sees a frame before a bridge or a bond takes it, so a member should not listen.
type Sockets struct {
	links map[int]*link
	// received has no buffer, so the links take turns, and a flood is dropped in its own socket.
	received chan wire.Received
	closing  chan struct{}
	closed   chan struct{}
	readers  sync.WaitGroup
}

// Open returns a set in which no link listens yet.
func Open() *Sockets {
	return &Sockets{
		links: map[int]*link{}, received: make(chan wire.Received),
		closing: make(chan struct{}, maxClosing), closed: make(chan struct{}),
	}
}

// Received yields the packets of all links.
func (s *Sockets) Received() <-chan wire.Received { return s.received }

// Listen replaces the set of packets that a link hears. The empty set frees its sockets.
func (s *Sockets) Listen(index int, what wire.Listen) error {
	l := s.links[index]
	switch {
	case l != nil && what != 0:
		return l.listen(what)
	case l != nil:
		delete(s.links, index)
		l.stop()
	case what != 0:
		l, err := openLink(index, what)
		if err != nil {
			return err
		}
		s.links[index] = l
		s.readers.Go(func() {
			l.read(s.received)
			s.release(l)
		})
	}
	return nil
}

func (s *Sockets) release(l *link) {
	select {
	case <-time.After(closeDelay):
	case <-s.closed:
	}
	s.closing <- struct{}{}
	l.file.Close()
	<-s.closing
}

// Send sends from the given address, on a link that listens. It fails rather than wait.
func (s *Sockets) Send(index int, from model.MAC, p wire.Packet) error {
	l := s.links[index]
	if l == nil {
		return errors.New("the link does not listen")
	}
	if udp, ok := p.(wire.UDP); ok {
		l.holdPort(udp.Src)
		if to := udp.Dst.Addr(); to != broadcastIP && !to.IsMulticast() {
			return sendRouted(index, udpDatagram(udp))
		}
	}
	frame, err := encode(from, p)
	if err != nil {
		return err
	}
	return l.send(frame)
}

// Close frees all sockets.
func (s *Sockets) Close() {
	close(s.closed)
	for _, l := range s.links {
		l.stop()
	}
	clear(s.links)
	s.readers.Wait()
}
