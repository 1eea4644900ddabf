package takeover

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/atomicfile"
	"github.com/netup/netup/internal/linux/dns"
	"github.com/netup/netup/internal/linux/store"
)

func (s ifupdown) handBack() error {
	plan, _ := s.load()
	up, err := s.linksUp(plan.Links)
	if err != nil {
		return err
	}
	// The addresses become permanent, since dhclient sets no lifetime on one that it finds until it first renews.
	if err := s.stopNetup(world.HandoverKeep); err != nil {
		return err
	}
	if !s.enabled(networkingUnit) {
		s.say("networking.service is not enabled: nothing will bring the network up at the next boot.")
	}
	err = errors.Join(writeIfstate(up), dns.WithdrawTimeServers())
	// A store of its own, to read what the daemon wrote last.
	state := store.Open(store.RunDir, store.LibDir)
	for _, r := range state.Records() {
		switch cfg := configOf(plan.Links, r.Name, r.DHCP4 != nil); {
		case !up[r.Name]:
		case cfg.DHCP4 && isForDhcpcd(r):
			r.DHCP4 = cmp.Or(r.DHCP4, &proto.Lease{})
			err = errors.Join(err, s.restartDhcpcd(r, cfg))
		case r.Heritage == nil:
			err = errors.Join(err, s.restartDhclients(r))
		}
	}
	if state.Close(); err != nil {
		return err
	}
	return forgetThisBoot()
}

// linksUp returns the links and aliases that ifupdown is to count as its own.
func (s *session) linksUp(links []*model.Link) (map[string]bool, error) {
	nics, err := net.Interfaces()
	up := map[string]bool{}
	for _, nic := range nics {
		up[nic.Name] = nic.Flags&net.FlagUp != 0
	}
	status, _ := client.Client{}.Status(s.ctx) // without a daemon, the configuration tells the aliases
	ours := map[string]bool{model.Loopback: true}
	for _, l := range links {
		for _, stanza := range l.Ifupdown.Stanzas {
			if up[l.Name] && stanza.Iface != "" && !l.Idle(stanza.Iface) {
				ours[stanza.Iface] = true
			}
		}
	}
	if status == nil {
		return ours, err
	}
	maps.DeleteFunc(ours, func(name string, _ bool) bool {
		return strings.Contains(name, ":") || status.Links[name].State == client.StateDown
	})
	for name, l := range status.Links {
		if l.Lease != nil || l.Lease6 != nil {
			ours[name] = true
		}
		for _, alias := range l.Aliases {
			ours[alias] = true
		}
	}
	return ours, err
}

// writeIfstate writes the list, and the file for each link, that ifupdown keeps.
func writeIfstate(up map[string]bool) error {
	err := os.MkdirAll(filepath.Dir(ifstateFile), 0o755)
	old, _ := filepath.Glob(ifstateFile + ".*") // the pattern is well formed
	for _, path := range old {
		err = errors.Join(err, os.Remove(path))
	}
	var list strings.Builder
	for _, name := range slices.Sorted(maps.Keys(up)) {
		fmt.Fprintf(&list, "%s=%[1]s\n", name)
		err = errors.Join(err, atomicfile.Write(ifstateFile+"."+name, []byte(name+"\n"), 0o644))
	}
	return errors.Join(err, atomicfile.Write(ifstateFile, []byte(list.String()), 0o644))
}
