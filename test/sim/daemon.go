package sim

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/engine"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/core/world"
)

// daemon is one life of the netup process: the real engine, and the world as it sees it.
type daemon struct {
	*run
	engine  *engine.Engine
	started clock.Instant
	resumed bool
	// wake is when the engine wants its next step. It takes none before stalledUntil.
	wake, stalledUntil clock.Instant
	stopped            bool

	online, everOnline bool
	// reloaded is set from a change of the configuration until the machine is next seen online.
	reloaded bool
	// missing are the required links that the machine already lacked when the configuration changed.
	missing []Want
	// wasRouted is set once it has been online by a route, with this configuration.
	wasRouted bool
	// waitingSince is since when a caller waits, or zero.
	waitingSince clock.Instant
	// darkSince is since when the engine has said online with no way out.
	darkSince clock.Instant
	// upHooks counts the running up commands by link, and wentUp holds the links on which one has ended.
	upHooks map[string]int
	wentUp  map[string]bool
	// published is the last publication that has ended, well or badly.
	published world.Publication
}

// start does what the real daemon does. It first passes the configurations that may have left something behind.
func (s *run) start() {
	d := &daemon{run: s, started: s.now, wake: s.now, upHooks: map[string]int{}, wentUp: map[string]bool{}}
	start := world.Start{
		HooksRunning: s.leftovers(),
		Rand:         rand.New(rand.NewPCG(s.dice.Uint64(), 0)),
		DUID:         func(model.MAC) []byte { return []byte("\x00\x02\x00\x00\x7e\xd9simulated") },
	}
	previous := s.daemon
	if previous != nil {
		d.resumed = (previous.everOnline || previous.resumed) && !previous.reloaded && s.applied == s.wanted
		start.Resumed, start.History = d.resumed, previous.engine.History()
	}
	for _, name := range slices.Sorted(maps.Keys(s.records)) {
		var stored world.Record
		data, err := json.Marshal(s.records[name])
		if err := errors.Join(err, json.Unmarshal(data, &stored)); err != nil {
			s.fail(Converges, "the record of %s cannot be stored: %v", name, err)
		}
		start.Records = append(start.Records, stored)
	}
	s.daemon, s.kernel.overflowed, s.kernel.events = d, true, nil
	d.engine = engine.New(d, start)
	if previous != nil {
		s.former = append(s.former, s.applied)
	}
	s.former = slices.DeleteFunc(s.former, func(which int) bool { return which == s.wanted })
	for _, which := range s.former {
		d.configure(which)
	}
	d.configure(s.wanted)
}

func (d *daemon) reload() {
	if d.applied != d.wanted {
		d.former = append(d.former, d.applied)
	}
	d.configure(d.wanted)
	d.resumed = d.resumed && !d.reloaded
}

func (d *daemon) configure(which int) {
	plan, err := d.Configs[which].plan()
	if err != nil {
		d.fail(Converges, "cannot load the configuration: %v", err)
		return
	}
	for _, p := range plan.Problems {
		if p.Severity == model.Error {
			d.fail(Converges, "the configuration is refused: %s", p)
		}
	}
	if which != d.applied {
		if config := d.Configs[d.applied]; (d.everOnline || d.resumed) && !d.reloaded {
			d.missing = slices.DeleteFunc(slices.Clone(config.Links), func(w Want) bool {
				return !d.required(config, w) || d.seemsUsable(d.kernel.byName(w.Name), func(kernel.Route) bool { return false })
			})
		}
		// A link that the change configures anew is waited for anew.
		d.missing = slices.DeleteFunc(d.missing, func(w Want) bool {
			return !slices.ContainsFunc(d.Configs[which].Links, func(now Want) bool { return reflect.DeepEqual(w, now) })
		})
		d.wasRouted, d.traffic.everThrough, d.reloaded = false, false, true
	}
	d.applied, d.configured, d.wake = which, d.now, d.now
	d.engine.Configure(d.now, plan)
}

func (d *daemon) stop() {
	d.stopped = true
	for _, l := range d.kernel.links {
		l.listen, l.wantsNoise, l.watched = 0, false, nil
	}
	for _, n := range d.nics {
		n.sent = [2][]clock.Instant{}
	}
}

// due returns when the daemon next runs.
func (d *daemon) due() clock.Instant {
	switch {
	case d.stopped:
		return clock.Never
	case d.kernel.pending():
		return max(d.now, d.stalledUntil)
	}
	return max(d.wake, d.now, d.stalledUntil)
}

// tell passes news to the engine after a delay, or later if the daemon is stalled then.
func (d *daemon) tell(delay time.Duration, news func()) {
	d.after(delay, func() {
		switch {
		case d.stopped:
		case d.now < d.stalledUntil:
			d.tell(d.stalledUntil.Sub(d.now), news)
		default:
			d.wake = d.now
			news()
		}
	})
}

func (d *daemon) receive(l *link, p wire.Packet) {
	if d.stopped || d.now < d.stalledUntil {
		return
	}
	if d.trace != nil {
		d.log("%s hears %s", l.Name, describe(p))
	}
	l.noteAnswer(d.now, p)
	d.wake = d.now
	d.engine.Packet(d.now, wire.Received{Index: l.Index, Packet: p})
}

func (d *daemon) Apply(change kernel.Change) error {
	d.race()
	l := d.kernel.target(change)
	if _, reads := change.(kernel.Refresh); reads {
		return d.kernel.apply(change)
	}
	d.checkChange(l, change)
	if d.audit != nil {
		defer d.audit.watch(l, change)()
	}
	name := changed(l, change)
	var err error = unix.ENOMEM
	if _, option := change.(kernel.SetData); option && d.noOptions {
		err = unix.EOPNOTSUPP
	} else if !d.unlucky(d.Failures) {
		err = d.kernel.apply(change)
	}
	if d.trace != nil {
		d.log("netup: %s: %s%s", name, change, outcome(err))
	}
	return err
}

func (d *daemon) Poll() []kernel.Event { return d.kernel.poll() }

func (d *daemon) Paths(ip netip.Addr) (kernel.Paths, error) { return d.kernel.paths(ip), nil }

func (d *daemon) Neighbour(index int, ip netip.Addr) (kernel.Neighbour, error) {
	l := d.kernel.byIndex(index)
	if l == nil {
		return kernel.Neighbour{}, unix.ENODEV
	}
	if !slices.Contains(l.watched, ip) {
		l.watched = append(l.watched, ip)
	}
	return l.neighbours[ip].at(d.now), nil
}

func (d *daemon) ForgetNeighbour(index int, ip netip.Addr) {
	if l := d.kernel.byIndex(index); l != nil {
		l.watched = slices.DeleteFunc(l.watched, func(watched netip.Addr) bool { return watched == ip })
	}
}

func (d *daemon) Device(index int, _ string) world.Device {
	l := d.kernel.byIndex(index)
	if l == nil || l.nic == nil {
		return world.Device{Ready: l != nil}
	}
	return world.Device{Ready: l.named, USB: l.nic.USB, Wireless: l.nic.Wireless}
}

func (d *daemon) Hardware(index int, name string) *match.Hardware {
	device := d.Device(index, name)
	return &match.Hardware{Ready: device.Ready, Wireless: device.Wireless}
}

func (d *daemon) Listen(index int, what wire.Listen) error {
	l := d.kernel.byIndex(index)
	switch {
	case l == nil:
		return unix.ENODEV
	case l.listen == 0 && what != 0 && d.unlucky(d.Failures):
		return unix.EMFILE
	}
	l.wantsNoise = what&wire.ListenNoise != 0 && (l.wantsNoise || l.listen&wire.ListenNoise == 0)
	l.listen = what
	d.makeNoise()
	return nil
}

func (d *daemon) Send(index int, from model.MAC, p wire.Packet) error {
	l := d.kernel.byIndex(index)
	if l == nil || l.listen == 0 {
		return unix.ENODEV
	}
	if d.trace != nil {
		d.log("%s sends %s", l.Name, describe(p))
	}
	d.meter(l, p)
	d.checkSilence(l, p)
	d.transmit(l, from, p)
	return nil
}

func (d *daemon) Publish(p world.Publication) {
	d.tell(d.publishTime, func() {
		err := d.publishError
		if d.unlucky(d.Failures) {
			err = unix.ENOSPC
		}
		d.published = p
		d.engine.Published(d.now, p.Seq, err)
	})
}

func (d *daemon) Save(r world.Record) {
	if d.records[r.Name] = r; r.Empty() {
		delete(d.records, r.Name)
	}
}

func (d *daemon) Report(e client.Event) {
	if e.State != "" {
		d.lastChange = d.now // a change of rank may follow a few requests later
	}
	if d.trace != nil {
		d.log("log: %s", strings.TrimPrefix(e.Link+": "+e.Text, ": "))
	}
}
