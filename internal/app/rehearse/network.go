package rehearse

import (
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/rtnl"
)

// stayOffMainThread runs work on a thread of its own. The main thread must stay in the machine's
// namespace, since /proc/self follows it.
func stayOffMainThread(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		work() // never unlocked, so the thread ends with the goroutine
		return
	}
	defer runtime.UnlockOSThread()
	started := make(chan struct{})
	go stayOffMainThread(func() { close(started); work() })
	<-started
}

// network is the far side of the cables: a switch, its gateways and their servers, in a
// network namespace of its own. One thread lives there, and makes all its links and sockets.
type network struct {
	// cast describes the stand-ins. server is behind every gateway, in each family.
	cast   []string
	server []netip.AddrPort

	plan    *kind.Plan
	machine *os.File
	conn    *rtnl.Conn
	// err is the first failure. Every step after it does nothing.
	err error

	// nics are the stand-ins' names so far, and realNames those of the real machine's NICs.
	nics      map[string]bool
	realNames []string
	// invented are those of the nics that were made up for conditions.
	invented map[string]*inventedNIC
	// ends maps a link to the far link at which its untagged frames arrive, or to 0.
	ends map[string]int
	// vrfOf names the VRF of each member of one.
	vrfOf map[string]string
	// macs and services are by far link. made counts those links, and subnets the subnets given out.
	macs          map[int]model.MAC
	services      map[int]subnet
	made, subnets int
	// tunnels wait for the link that they run over. tunnelOf maps a far link to the tunnel that it is or stands on.
	tunnels  []tunnel
	tunnelOf map[int]int
	// remotes are for the machine's tunnels that name none.
	remotes map[string]netip.Addr
	// listeners are held, or the collector would close them.
	listeners []*os.File

	// The thread reports to outcome once it has built the network. When begin is closed it plays
	// the delays, tells note of each, and reports again. openPort ends that of the slow port.
	late     delays
	note     func(string)
	openPort kernel.Change
	begin    chan struct{}
	outcome  chan error
}

func startNetwork(plan *kind.Plan, realNames []string, late delays, note func(string)) (*network, error) {
	machine, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	n := &network{
		plan: plan, machine: machine, realNames: realNames, late: late, note: note,
		nics: map[string]bool{}, invented: map[string]*inventedNIC{}, ends: map[string]int{}, macs: map[int]model.MAC{}, services: map[int]subnet{},
		vrfOf: map[string]string{}, tunnelOf: map[int]int{}, remotes: map[string]netip.Addr{},
		begin: make(chan struct{}), outcome: make(chan error, 1),
	}
	for _, l := range plan.Links {
		if is[kind.VRF](plan.Specs[l.Name]) {
			for _, member := range l.Members {
				n.vrfOf[member] = l.Name
			}
		}
	}
	go stayOffMainThread(func() {
		n.build()
		n.outcome <- n.err
		<-n.begin
		n.playDelays()
		n.outcome <- n.err
	})
	if err := <-n.outcome; err != nil {
		return nil, err
	}
	return n, n.describeInvented()
}

// play does what must happen while the daemon runs, and returns when nothing is left.
func (n *network) play() error {
	close(n.begin)
	if err := <-n.outcome; err != nil {
		return err
	}
	return addRemotes(n.remotes)
}

func (n *network) build() {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		n.err = forbidden(err)
		return
	}
	if n.conn, n.err = rtnl.Open(); n.err != nil {
		return
	}
	n.conn.Poll()
	for _, scope := range []string{"all", "default"} {
		// Only the speed of the rehearsal and odd routes depend on these, and a container may forbid them.
		_ = n.conn.Apply(kernel.SetSysctl{Link: scope, Sysctl: model.Sysctl{Family: model.IPv4, Key: "rp_filter", Value: "0"}})
		_ = n.conn.Apply(kernel.SetSysctl{Link: scope, Sysctl: model.Sysctl{Family: model.IPv6, Key: "accept_dad", Value: "0"}})
		_ = n.conn.Apply(kernel.SetSysctl{Link: scope, Sysctl: model.Sysctl{Family: model.IPv6, Key: "forwarding", Value: "1"}})
	}
	n.checkKernel()
	n.startServer()
	started := startedLinks(n.plan)
	// The daemon hands NICs out in the order in which they came.
	for _, l := range started {
		if isMatched(l) {
			n.end(l)
		}
	}
	for _, l := range started {
		if l.Name != n.late.lateNIC {
			n.serve(l)
		}
	}
	n.connectTunnels()
}

func (n *network) playDelays() {
	start := time.Now()
	if n.late.lateNIC != "" {
		time.Sleep(n.late.appears)
		n.note(n.late.lateNIC + " is plugged in")
		n.serve(n.link(n.late.lateNIC))
	}
	if n.openPort != nil {
		time.Sleep(n.late.forwards - time.Since(start))
		n.note("the switch port of " + n.late.slowPort + " begins to forward")
		n.apply(n.openPort)
	}
}

func (n *network) apply(changes ...kernel.Change) {
	for _, change := range changes {
		if n.err != nil {
			return
		}
		if err := n.conn.Apply(change); err != nil {
			n.err = fmt.Errorf("the stand-in network cannot %s: %w", change, err)
		}
	}
}

// create makes a far link, which is down, and returns its index.
func (n *network) create(c kernel.Create) int {
	n.made++
	c.Name = fmt.Sprint("far", n.made)
	if n.apply(c); n.err != nil {
		return 0
	}
	for _, l := range nics.In(n.conn.Poll()) {
		if l.Name == c.Name {
			if c.Parent == 0 && l.Ethernet {
				l.MAC = model.MAC{0x02, 0xfa, 0, byte(n.made >> 16), byte(n.made >> 8), byte(n.made)} // or it would change with its ports
				n.apply(kernel.SetMAC{Index: l.Index, MAC: l.MAC})
			}
			n.macs[l.Index] = l.MAC
			return l.Index
		}
	}
	n.err = fmt.Errorf("the stand-in network has lost its %s", c.Kind)
	return 0
}

func (n *network) up(index int) int {
	n.apply(kernel.SetUp{Index: index, Up: true})
	return index
}

func (n *network) link(name string) *model.Link {
	for _, l := range n.plan.Links {
		if l.Name == name {
			return l
		}
	}
	return &model.Link{Name: name}
}
