package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/netup/netup/internal/linux/rpc"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	// closeGrace is how long Close lets answers under way finish.
	closeGrace = time.Second
	// After refusalsPerPause refused connections the listener rests, which bounds what a flood costs.
	refusalsPerPause = 8
	refusalPause     = time.Millisecond
	acceptErrorPause = 50 * time.Millisecond
)

// Server answers on the control socket.
type Server struct {
	backend Backend
	peer    func(*os.File) (uid uint32, err error)
	limits  *limits

	listeners map[string]*os.File
	accepting sync.WaitGroup
	answering sync.WaitGroup
	// stopping ends waits and watches. stopped ends everything else.
	stopping, stopped context.Context
	stop, abort       context.CancelFunc
}

// Listen serves b at path, in the background, or at an abstract name if it cannot make the file.
// It fails if another daemon answers there.
func Listen(path string, b Backend) (*Server, error) {
	return listen(path, b, func(conn *os.File) (uint32, error) {
		cred, err := rpc.Peer(conn)
		if err != nil {
			return 0, err
		}
		return cred.Uid, nil
	})
}

func listen(path string, b Backend, peer func(*os.File) (uint32, error)) (*Server, error) {
	if conn, err := socket.DialUnix(socket.Stream, path); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("another netup daemon listens on %s", path)
	}
	s := &Server{backend: b, peer: peer, limits: newLimits(), listeners: map[string]*os.File{}}
	s.stopped, s.abort = context.WithCancel(context.Background())
	s.stopping, s.stop = context.WithCancel(s.stopped)
	if err := cmp.Or(makeFolder(filepath.Dir(path)), s.open(rpc.RootPath(path), 0o600), s.open(path, 0o666)); err != nil {
		l, taken := s.bind(rpc.AbstractPath(path))
		if taken != nil {
			s.Close()
			return nil, err
		}
		s.listeners[rpc.AbstractPath(path)] = l
	}
	return s, nil
}

// makeFolder lets every user through to the socket, whatever the umask was.
func makeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if info, err := os.Stat(dir); err == nil && info.Mode()&0o055 != 0o055 {
		return os.Chmod(dir, info.Mode()|0o055)
	}
	return nil
}

func (s *Server) bind(name string) (*os.File, error) {
	l, err := socket.ListenUnix(name)
	if err == nil {
		s.accepting.Go(func() { s.accept(l) })
	}
	return l, err
}

// open binds under another name first, so that a client that sees the socket appear can connect.
func (s *Server) open(path string, mode os.FileMode) error {
	draft := path + "~"
	_ = os.Remove(draft)
	l, err := s.bind(draft)
	if err != nil {
		return err
	}
	s.listeners[path] = l
	if err = os.Chmod(draft, mode); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

func (s *Server) accept(l *os.File) {
	for refused := 0; ; {
		conn, err := socket.Accept(l)
		switch {
		case errors.Is(err, os.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptErrorPause)
		case !s.admit(conn):
			if refused++; refused%refusalsPerPause == 0 {
				time.Sleep(refusalPause)
			}
		}
	}
}

func (s *Server) admit(conn *os.File) bool {
	uid, err := s.peer(conn)
	var delay time.Duration
	if err == nil {
		delay, err = s.limits.enter(uid, time.Now())
	}
	c := &session{server: s, conn: conn, root: uid == 0}
	if err != nil {
		c.finish(err) // cannot block: nothing was written before
		return false
	}
	s.answering.Go(func() {
		defer s.limits.leave(uid)
		defer context.AfterFunc(s.stopped, func() { _ = conn.Close() })()
		c.finish(c.serve(delay))
	})
	return true
}

// Close removes the socket, ends all waits and watches, and gives other answers a moment to finish.
func (s *Server) Close() {
	for path, l := range s.listeners {
		if !strings.HasPrefix(path, "@") {
			_ = os.Remove(path)
		}
		_ = l.Close()
	}
	s.listeners = nil
	s.accepting.Wait()
	s.stop()
	grace := time.AfterFunc(closeGrace, s.abort)
	s.answering.Wait()
	grace.Stop()
	s.abort()
}
