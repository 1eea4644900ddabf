package rtnl

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// Apply makes a change. Once it has succeeded, the next Poll shows its effect. An error wraps the
// kernel's errno. Removing what is not there succeeds, and so does adding a route or a rule that is.
func (c *Conn) Apply(change kernel.Change) error {
	switch change := change.(type) {
	case kernel.Create:
		return c.create(change)
	case kernel.Delete:
		req := request(unix.RTM_DELLINK, 0, linkHeader(unix.AF_UNSPEC, change.Index))
		return c.ensure(func() error { return c.requests.do(req) }, kernel.LinkGone(change), unix.ENODEV)
	case kernel.Refresh:
		c.readLink(change.Index)
		return nil
	case kernel.Rename:
		return c.rename(change)
	case kernel.SetUp:
		return c.setUp(change)
	case kernel.SetMTU:
		return c.setLink(change.Index, number(unix.IFLA_MTU, change.MTU))
	case kernel.SetMAC:
		return c.setLink(change.Index, nl.NewRtAttr(unix.IFLA_ADDRESS, change.MAC[:]))
	case kernel.SetDescription:
		return c.setLink(change.Index, nl.NewRtAttr(unix.IFLA_IFALIAS, []byte(change.Text)))
	case kernel.SetMaster:
		return c.setLink(change.Index, number(unix.IFLA_MASTER, change.Master))
	case kernel.SetData:
		return c.setLink(change.Index, linkInfo(change.Kind, change.Port, change.Data))
	case kernel.SetVLANs:
		return c.setVLANs(change)
	case kernel.SetFlood:
		return c.setFlood(change)
	case kernel.SetLocalMAC:
		return c.setLocalMAC(change)
	case kernel.SetWireGuard:
		return c.setWireGuard(change)
	case kernel.SetPeer:
		return c.setPeer(change)
	case kernel.SetSysctl:
		return c.setSysctl(change)
	case kernel.AddAddr:
		return c.addAddr(change.Addr)
	case kernel.RestartDAD:
		return c.restartDAD(change.Addrs)
	case kernel.DelAddr:
		return c.ensure(func() error { return c.delAddr(change.Addr) }, kernel.AddrGone(change),
			unix.EADDRNOTAVAIL, unix.ENODEV, unix.ENXIO)
	case kernel.AddRoute:
		return c.addRoute(change)
	case kernel.DelRoute:
		req := routeRequest(unix.RTM_DELROUTE, 0, change.Route)
		return c.ensure(func() error { return c.requests.do(req) }, kernel.RouteGone(change), unix.ESRCH, unix.ENODEV)
	case kernel.ClearTable:
		return c.clearTable(change.Table)
	case kernel.AddRule:
		return c.addRule(change.Rule)
	case kernel.DelRule:
		return c.delRule(change.Rule)
	case kernel.AddNeighbour:
		return c.addNeighbour(change)
	}
	return fmt.Errorf("%T: %w", change, unix.EOPNOTSUPP)
}

// ensure makes a change that the kernel may find needless. It then sends no event, so effect
// stands in for one, behind all that happened before the kernel's last word.
func (c *Conn) ensure(change func() error, effect kernel.Event, needless ...unix.Errno) error {
	if err := change(); !isAny(err, needless...) {
		return err
	}
	c.drain()
	c.wake()
	if err := change(); !isAny(err, needless...) {
		return err
	}
	c.emit(effect)
	return nil
}

func (c *Conn) setSysctl(change kernel.SetSysctl) error {
	family := "ipv4"
	if change.Family == model.IPv6 {
		family = "ipv6"
	}
	conf := "/proc/sys/net/" + family + "/conf/"
	if !fs.ValidPath(change.Link + "/" + change.Key) {
		return unix.EINVAL
	}
	value := []byte(change.Value)
	if change.Value == "" {
		var err error
		if value, err = os.ReadFile(conf + "default/" + change.Key); err != nil {
			return err
		}
	}
	path := conf + change.Link + "/" + change.Key
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, value); err != nil {
		return err
	}
	if change.Key == "disable_ipv6" { // The one setting that a kernel.Link shows.
		if index, err := c.indexByName(change.Link); err == nil {
			c.readLink(index)
		}
	}
	return nil
}
