package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/netup/netup/config"
)

var rewriteExamples = flag.Bool("rewrite-examples", false, "put the real output under the examples of docs/interfaces.md")

// checkText checks a file named "interfaces", and returns both streams as a terminal would show them.
func checkText(t *testing.T, text, args, scripts string, format func(*checked, io.Writer) error) (string, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("interfaces", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := checkConfig(config.Options{File: "interfaces", Cmdline: &args}, machine{scripts: scripts}, format, &out, &out)
	return out.String(), err
}

func TestExamplesOfTheInterfacesPage(t *testing.T) {
	path, err := filepath.Abs("../../docs/interfaces.md")
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	pair := regexp.MustCompile("(?s)(```interfaces\n(.*?)```\n\n```console\n)(.*?)```")
	if n := len(pair.FindAll(page, -1)); n == 0 || n != strings.Count(string(page), "```interfaces") {
		t.Fatalf("%d examples have their output below them", n)
	}
	fresh := pair.ReplaceAllStringFunc(string(page), func(example string) string {
		parts := pair.FindStringSubmatch(example)
		return parts[1] + replayChecks(t, parts[2], parts[3]) + "```"
	})
	if *rewriteExamples {
		if err := os.WriteFile(path, []byte(fresh), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(page), fresh); diff != "" {
		t.Errorf("-page +real; run with -rewrite-examples if the new output is right:\n%s", diff)
	}
}

// replayChecks runs the commands of a console session again.
func replayChecks(t *testing.T, file, session string) string {
	var fresh strings.Builder
	for line := range strings.Lines(session) {
		if !strings.HasPrefix(line, "$ netup check --config interfaces") {
			continue
		}
		words, format, args := strings.Fields(line), (*checked).writeText, ""
		if i := slices.Index(words, "--cmdline"); i >= 0 {
			args = words[i+1]
		}
		if slices.Contains(words, "--json") {
			format = (*checked).writeJSON
		} else if slices.Contains(words, "--dot") {
			format = (*checked).writeDot
		}
		out, err := checkText(t, file, args, "", format)
		if failed := strings.Contains(out, ": error: "); failed != errors.Is(err, exitFailure) {
			t.Errorf("%s ended with %v after:\n%s", line, err, out)
		}
		fresh.WriteString(line + out)
	}
	return fresh.String()
}

func TestRoutesInJSON(t *testing.T) {
	out, err := checkText(t, `iface a inet dhcp
		route default via 192.0.2.1
		route 10.0.0.0/8 via 192.0.2.2 onlink metric 0 src 192.0.2.3 mtu 1400
		route prohibit default table 7
		up ip rule add fwmark 1 table 7
		down ip rule add fwmark 2 table 7`, "", "", (*checked).writeJSON)
	for _, want := range []string{
		`"gateways":["192.0.2.1"]`,
		`"routes":[{"to":"10.0.0.0/8","via":"192.0.2.2","src":"192.0.2.3","metric":0,"mtu":1400,"onlink":true}]`,
		`"other_routes":[{"to":"0.0.0.0/0","type":"prohibit","table":7}]`,
		`"suggestions":[{"file":"interfaces","line":5,"option":"rulefwmark1table7"}]`,
	} {
		if err != nil || !strings.Contains(strings.Join(strings.Fields(out), ""), want) {
			t.Errorf("want %s in %s, which ended with %v", want, out, err)
		}
	}
}

func TestCheckSaysWhatIsRequired(t *testing.T) {
	out, _ := checkText(t, `auto lo static spare portless optional forced idle down
allow-hotplug hot
iface lo inet loopback
 address 192.0.2.9/32
iface static
 address 192.0.2.1/24
iface spare inet manual
iface portless inet dhcp
 bridge-ports none
iface optional inet dhcp
 netup-required no
iface forced
 netup-required yes
iface idle:1
 address 192.0.2.2/24
iface down inet dhcp
 link-down yes
iface hot inet dhcp
iface unstarted inet dhcp
`, "ip=dhcp ip=named:dhcp", "", (*checked).writeText)
	if !strings.Contains(out, "\nrequired   static forced named\n") {
		t.Errorf("got:\n%s", out)
	}
}

func TestCheckRequiresNothingThatStandsOnNoNamedPort(t *testing.T) {
	out, _ := checkText(t, `auto guests.5 any.5 up.5 /en*=lan
iface guests
 bridge-ports none
iface guests.5 inet dhcp
iface any
 bridge-ports regex tap.*
iface any.5 inet dhcp
iface tap0 inet manual
iface up
 bridge-ports eth0
iface up.5 inet dhcp
iface lan inet dhcp
`, "", "", (*checked).writeText)
	for _, want := range []string{"\nrequired   up.5 /en*\n", "\ntap0: device; starts for a link above it\n"} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in:\n%s", want, out)
		}
	}
}

func TestCheckListsNameServersInFileOrder(t *testing.T) {
	out, _ := checkText(t, `iface a inet dhcp
 dns-nameservers 10.0.0.2
iface b inet dhcp
 dns-nameservers 10.0.0.3 10.0.0.1
iface a inet6 auto
 dns-nameservers ::4 10.0.0.2
`, "nameserver=10.0.0.1", "", (*checked).writeText)
	if !strings.Contains(out, "\ndns        10.0.0.1 10.0.0.2 10.0.0.3 ::4\n") {
		t.Errorf("got:\n%s", out)
	}
}

func TestCheckListsScripts(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "if-pre-up.d"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"firewall", "ifenslave"} {
		if err := os.WriteFile(filepath.Join(dir, "if-pre-up.d", name), []byte("#!/bin/sh\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	out, _ := checkText(t, "iface a inet dhcp", "", dir, (*checked).writeText)
	if !strings.Contains(out, "scripts    if-pre-up.d/firewall\nskipped    if-pre-up.d/ifenslave ") {
		t.Errorf("got:\n%s", out)
	}
}

func TestCheckListsWireGuardPeers(t *testing.T) {
	key := func(letter string) string { return strings.Repeat(letter, 42) + "A=\n" }
	path := filepath.Join(t.TempDir(), "wg0.conf")
	text := "[Interface]\nPrivateKey=" + key("K") + "[Peer]\nPublicKey=" + key("a") + "Endpoint=192.0.2.1:5\nAllowedIPs=10.0.0.0/8\n" +
		"[Peer]\nPublicKey=" + key("b") + "PresharedKey=" + key("K")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got, _ := checkText(t, "auto wg0\niface wg0\nwireguard-config-path "+path, "", "", (*checked).writeText)
	const want = "  peer       aaaaaaaa... at 192.0.2.1:5 allows 10.0.0.0/8\n  peer       bbbbbbbb... with a preshared key allows nothing\n"
	if !strings.Contains(got, want) || strings.Contains(got, "KKK") {
		t.Error(got)
	}
}

func TestCheckShowsTheCheckInterval(t *testing.T) {
	out, _ := checkText(t, "iface a inet dhcp\n netup-check-interval 0.5\niface b inet dhcp\n", "rd.netup.check-interval=off", "", (*checked).writeText)
	if a, b, _ := strings.Cut(out, "\nb: "); !strings.Contains(a, "  checks     every 0.5 s\n") || !strings.Contains(b, "  checks     off\n") {
		t.Errorf("got:\n%s", out)
	}
}

func TestCheckKeepsTextInert(t *testing.T) {
	const file = "iface a\"];b\\ inet dhcp\n up echo \x1b[2J\n alias \x1b]0;x\a\n \x1b[1m 1\niface c\x1b"
	for _, format := range []func(*checked, io.Writer) error{(*checked).writeText, (*checked).writeJSON, (*checked).writeDot} {
		if out, _ := checkText(t, file, "", "", format); strings.ContainsAny(out, "\x1b\a") {
			t.Errorf("got %q", out)
		}
	}
	if got, want := dotString(`a"];b\`, "c"), `"a\"];b\\\nc"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Ten times the stanzas should cost ten times the time, whatever their shape.
func BenchmarkCheck(b *testing.B) {
	for _, shape := range []struct{ name, stanza string }{
		{"bridges", "auto br%[1]d\niface br%[1]d inet dhcp\n bridge-ports eth%[2]d\n"},
		{"stack", "auto v%[1]d\niface v%[1]d inet dhcp\n vlan-raw-device v%[2]d\n vlan-id 5\n"},
		{"aliases", "auto eth0\niface eth0:%[1]d inet6 static\n address 2001:db8::%[2]x/64\n"},
	} {
		for _, stanzas := range []int{3000, 30000} {
			var text strings.Builder
			for i := range stanzas {
				fmt.Fprintf(&text, shape.stanza, i, i+1)
			}
			path := filepath.Join(b.TempDir(), "interfaces")
			if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
				b.Fatal(err)
			}
			b.Run(fmt.Sprint(shape.name, "/", stanzas), func(b *testing.B) {
				for b.Loop() {
					if err := checkConfig(config.Options{File: path, Cmdline: new("")}, machine{}, (*checked).writeText, io.Discard, io.Discard); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
