package vxlan

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting/settingtest"
)

func read(text string) (kind.Spec, []model.Problem) {
	shape, _ := Kind.Recognise("vx", settingtest.Options(text))
	link := &model.Link{Name: "vx", Parent: shape.Parent.Value, Settings: append(shape.Implied, settingtest.Settings(Kind, text)...)}
	return Kind.Resolve(link, kind.Neighbours{})
}

func TestResolve(t *testing.T) {
	const none = "invalid IP"
	for _, c := range []struct{ text, want, problem string }{
		{"vxlan-id 5", "IPv4 - - [] 50", ""},
		{"vxlan-id 5|vxlan-local-tunnelip 192.0.2.1/32|vxlan-remoteip 192.0.2.2|vxlan-peer-ips 192.0.2.3 192.0.2.2", "IPv4 192.0.2.1 - [192.0.2.2 192.0.2.3] 50", ""},
		{"vxlan-id 5|vxlan-remoteip 2001:db8::2 2001:DB8::2", "IPv6 - - [2001:db8::2] 70", ""},
		{"vxlan-id 5|vxlan-peer-group ff05::1|vxlan-physdev eth0", "IPv6 - ff05::1 [] 70", ""},
		{"vxlan-id 5|vxlan-svcnodeip 192.0.2.2|vxlan-remoteip 192.0.2.2|vxlan-local-ip 0.0.0.0", "IPv4 - 192.0.2.2 [] 50", ""},
		{"vxlan-id 5|vxlan-remoteip 192.0.2.2 2001:db8::2", "IPv4 - - [192.0.2.2] 50", "one family"},
		{"vxlan-id 5|vxlan-remoteip 239.1.1.1 192.0.2.2", "IPv4 - - [192.0.2.2] 50", "goes in vxlan-svcnodeip"},
		{"vxlan-id 5|vxlan-local-ip 192.0.2.1|vxlan-remoteip 192.0.2.1", "IPv4 192.0.2.1 - [] 50", "own address"},
		{"vxlan-id 5|vxlan-local-ip 2001:db8::1|vxlan-udp-csum no", "IPv6 2001:db8::1 - [] 70", "no effect over IPv6"},
		{"vxlan-id 5|vxlan-ttl 256", "IPv4 - - [] 50", `nor "auto"`},
		{"use vxlan", "", "add it"},
		{"vxlan-id 16777216", "", `"16777216"`},
		{"vxlan-id 5|vxlan-port 0", "", `"0"`},
		{"vxlan-id 5|vxlan-local-ip 239.1.1.1", "", "multicast"},
		{"vxlan-id 5|vxlan-local-ip 192.0.2", "", "not an IP address"},
		{"vxlan-id 5|vxlan-peer-group 239.1.1.1", "", "vxlan-physdev"},
		{"vxlan-id 5|vxlan-local-ip fe80::1", "", "vxlan-physdev"},
		{"vxlan-id 5|vxlan-local-ip 2001:db8::1|vxlan-svcnodeip 192.0.2.2", "", "one family"},
	} {
		resolved, problems := read(c.text)
		settingtest.WantProblem(t, c.text, problems, c.problem)
		got := ""
		if s, ok := resolved.(*spec); ok {
			got = strings.ReplaceAll(fmt.Sprint(s.family, s.local, s.group, s.remotes, s.Traits().Overhead), none, "-")
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestReload(t *testing.T) {
	const parent, remade = 2, "made again"
	for _, c := range []struct{ before, flood, file, want string }{
		{"", "", "", ""},
		{"", "", "vxlan-port 4789|vxlan-udp-csum yes|vxlan-ttl auto", ""},
		{"", "", "vxlan-id 6", remade},
		{"vxlan-port 8472", "", "", remade},
		{"", "", "vxlan-udp-csum no", remade},
		{"vxlan-local-ip 192.0.2.1", "", "", remade},
		{"vxlan-svcnodeip 192.0.2.2", "", "vxlan-svcnodeip 192.0.2.3", remade},
		{"vxlan-remoteip 192.0.2.2", "192.0.2.2", "vxlan-remoteip 2001:db8::2", remade},
		{"", "", "bridge-learning off|vxlan-tos inherit", "set vxlan-learning off; set vxlan-tos inherit"},
		{"", "", "bridge-learning off|vxlan-learning on", ""},
		{"vxlan-remoteip 192.0.2.2", "192.0.2.2 192.0.2.9", "vxlan-remoteip 192.0.2.3", "add remote 192.0.2.3; ! remove remote 192.0.2.2"},
		{"vxlan-svcnodeip 192.0.2.2", "192.0.2.2 192.0.2.9", "vxlan-svcnodeip 192.0.2.2|vxlan-purge-remotes yes", "! remove remote 192.0.2.9"},
	} {
		before, _ := read("vxlan-id 5|" + c.before)
		s, _ := read("vxlan-id 5|" + c.file)
		link := &kernel.Link{Carrier: true, Data: before.Create(parent).Data + before.Traits().Defaults}
		for word := range strings.FieldsSeq(c.flood) {
			link.Flood = append(link.Flood, netip.MustParseAddr(word))
		}
		view, got := kind.View{Self: kind.Port{Link: link}, Previous: before}, remade
		if s.Fits(view, parent) {
			got = settingtest.Steps(s.Tune(view))
		}
		if got != c.want {
			t.Errorf("%q after %q: got %q, want %q", c.file, c.before, got, c.want)
		}
		if s.Fits(view, parent+1) || s.Fits(view, 0) {
			t.Errorf("%q fits on another parent", c.file)
		}
	}
}
