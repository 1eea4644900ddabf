package wireguard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting/settingtest"
)

// The letters in angle brackets stand for keys, and "|" for the end of a line.
var keyTexts = strings.NewReplacer("<a>", farPublic, "<b>", nearPublic, "<k>", nearPrivate, "<l>", farPrivate)

const head = "[Interface]|PrivateKey=<k>|"

// load does for the keys what package config does.
func load(text string) (*spec, kind.Filing, []model.Problem) {
	var lines []model.Option
	for i, line := range strings.Split(keyTexts.Replace(text), "|") {
		lines = append(lines, model.Option{Value: line, Pos: model.Pos{File: "wg0.conf", Line: i + 1}})
	}
	filing := Kind.ReadFile("wg0", nil, lines)
	for i, s := range filing.Settings {
		if s.SecretAt != nil {
			_, key, _ := strings.Cut(lines[s.SecretAt.Line-1].Value, "=")
			filing.Settings[i].Secret = model.NewSecret(key)
		}
	}
	resolved, problems := Kind.Resolve(&model.Link{Name: "wg0", Settings: filing.Settings}, kind.Neighbours{})
	s, _ := resolved.(*spec)
	return s, filing, append(filing.Problems, problems...)
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"[interface]|privatekey=<k>|  listenport = 1 # why|[PEER]|Endpoint = [2001:db8::1]:5|PublicKey = <a>|SaveConfig": "neither a [section] nor",
		head + "SaveConfig=false":                          "",
		head + "SaveConfig=true":                           "warning: SaveConfig is not applied",
		head + "ListenPrt=5":                               `did you mean "ListenPort"`,
		head + "<k>":                                       `unknown key "<hidden>"`,
		head + "Table=vpn":                                 "nor off, auto or main",
		head + "Endpoint=a:1":                              "belongs in the section [Peer]",
		head + "[Pear]":                                    `did you mean "[Peer]"`,
		head + "[Peer]|AllowedIPs=::/0":                    "has no PublicKey",
		head + "[Peer]|PublicKey=<k>x":                     "wg0.conf:4: error: PublicKey: it is not a key",
		head + "[Peer]|PublicKey=<a>|Endpoint=a":           "not a host with a port",
		head + "[Peer]|PublicKey=<a>|Endpoint=1.2.3:5":     "not an IP address",
		head + "[Peer]|PublicKey=<a>|Endpoint=a;b:5":       "not a host or domain name",
		head + "[Peer]|PublicKey=<a>|AllowedIPs=::/129":    `"129"`,
		head + "[Peer]|PublicKey=<a>|[Peer]|PublicKey=<a>": "the two are one",
		head + "[Peer]|PublicKey=<a>|PublicKey=<b>":        "put another [Peer] before the second",
		"[Interface]|PrivateKey=x<k>":                      "PrivateKey: it is not a key",
	} {
		_, _, problems := load(text)
		settingtest.WantProblem(t, text, problems, want)
		if said := fmt.Sprint(problems); strings.Contains(said, nearPrivate[:20]) {
			t.Errorf("%q: a key is in %s", text, said)
		}
	}
}

func TestQuickFile(t *testing.T) {
	const peers = "[Peer]|PublicKey=<a>|AllowedIPs=192.0.2.9/24, ::/0"
	for text, want := range map[string]string{
		head + peers:                       "[] [] []",
		head + "Table=off|" + peers:        "[] [] []",
		head + "Table=vpn|" + peers:        "[] [] []",
		head + "MTU=1400|Tabel=7|" + peers: "[mtu 1400] [] []",
		head + "Table=7|" + peers:          "[] [192.0.2.0/24 table 7 ::/0 table 7] []",
		head + "FwMark=9|Address=2001:db8::2|DNS=::1,a.test|PreDown=x %i|" + peers: "[address 2001:db8::2/128 dns-nameservers ::1 dns-search a.test pre-down x wg0] " +
			"[192.0.2.0/24 ::/0 table 9] [priority 32000 from ::/0 table main suppress_prefixlength 0 priority 32001 not from ::/0 fwmark 0x9 table 9]",
	} {
		s, filing, _ := load(text)
		var options []string
		for _, o := range filing.Options {
			options = append(options, o.Name, o.Value)
		}
		if got := fmt.Sprint(options, s.routes, s.rules); got != want {
			t.Errorf("%q:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestReload(t *testing.T) {
	const a, b = "[Peer]|PublicKey=<a>|AllowedIPs=192.0.2.1|", "[Peer]|PublicKey=<b>|AllowedIPs=192.0.2.2|"
	for _, c := range []struct{ before, file, want string }{
		{head + a + b, head + b + a, ""},
		{head + a, head + a + b, "add peer hSDwCYkw..."},
		{head + a + b, head + a, "! remove peer hSDwCYkw..."},
		{head + a + b, "", ""},
		{head + a, head + a + "AllowedIPs=::/0|PersistentKeepalive=5", "set keepalive 5 and the allowed IPs of peer 3p7bfXt9..."},
		{head + a + b, head + a + b + "AllowedIPs=192.0.2.1", "set the allowed IPs of peer hSDwCYkw...; ! set the allowed IPs of peer 3p7bfXt9..."},
		{head + a + "PresharedKey=<l>", head + a, "set the preshared key of peer 3p7bfXt9..."},
		{head + "FwMark=1|ListenPort=5", "[Interface]|PrivateKey=<l>", "! set the private key; ! set listen port 0; set fwmark 0x0"},
	} {
		before, _, _ := load(c.before)
		s, _, _ := load(c.file)
		view := kind.View{Self: kind.Port{Link: &kernel.Link{Up: true}}}
		apply := func(steps []kind.Step) string {
			for _, step := range steps {
				for _, change := range step.Changes {
					view.Self.WireGuard = view.Self.WireGuard.After(change)
				}
			}
			return settingtest.Steps(steps)
		}
		apply(before.Tune(view))
		view.Previous = before
		if got := apply(s.Tune(view)); got != c.want {
			t.Errorf("%q after %q: got %q, want %q", c.file, c.before, got, c.want)
		}
		if view.Previous = s; s.Tune(view) != nil {
			t.Errorf("%q after %q does not come to rest", c.file, c.before)
		}
	}
}
