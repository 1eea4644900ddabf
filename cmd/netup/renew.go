package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/render"
)

var renewCommand = command{
	name: "renew", args: "LINK...",
	summary: "renew the DHCP leases of links now",
	about: `Asks the DHCP and DHCPv6 servers for the links' leases now, and prints what
they gave. It fails if a link runs no DHCP, or has no answer within 10 s. The
old lease then stays in use, and the daemon goes on asking. Needs root.`,
	examples: []example{{"netup renew eth0", "fetch what has changed on the DHCP server"}},
	setup:    forLinks(renew),
}

func renew(links []string) error {
	if err := admin.Renew(context.Background(), links); err != nil {
		return err
	}
	s, err := fetchStatus()
	if err != nil {
		return err
	}
	var b strings.Builder
	for _, name := range links {
		for _, l := range []*client.Lease{s.Links[name].Lease, s.Links[name].Lease6} {
			if l != nil {
				fmt.Fprintf(&b, "%s: %s\n", name, renewal(l))
			}
		}
	}
	return show(b.String())
}

func renewal(l *client.Lease) string {
	switch {
	case !l.Address.IsValid():
		return "renewed the DHCPv6 settings"
	case l.Expires == 0:
		return fmt.Sprintf("leased %s for ever", l.Address)
	}
	return fmt.Sprintf("leased %s for %s", l.Address, render.Span(l.Expires-l.Acquired))
}
