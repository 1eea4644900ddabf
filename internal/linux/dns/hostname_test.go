package dns

import (
	"strings"
	"testing"
)

func TestHostname(t *testing.T) {
	for _, c := range []struct {
		current, offered string
		force            bool
		want             string
	}{
		{"(none)", "new", false, "new"},
		{"localhost", "new", false, "new"},
		{"distro", "new", false, "new"},
		{"chosen", "new", false, "chosen"},
		{"chosen", "new", true, "new"},
		{"chosen", "", true, "chosen"},
		{"", "new." + strings.Repeat("x", 63), false, "new"},
		{"", "a\nb", true, ""},
	} {
		m := newMachine(t)
		m.write("/run/systemd/default-hostname", "distro\n")
		m.name = c.current
		err := newPublisher(false, m.system).SetHostname(c.offered, c.force)
		if m.name != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, m.name, err)
		}
	}
}

func TestLeasedHostnameFollowsTheLease(t *testing.T) {
	m := newMachine(t)
	for _, name := range []string{"first", "second"} {
		m.must(newPublisher(false, m.system).SetHostname(name, false))
		if m.name != name {
			t.Errorf("got %q, want %q", m.name, name)
		}
	}
}

func TestOwnHostname(t *testing.T) {
	m := newMachine(t)
	m.write("/run/systemd/default-hostname", "distro\n")
	p := newPublisher(false, m.system)
	for name, want := range map[string]string{"db1": "db1", "db2": "db2", "(none)": "", "localhost": "", "distro": ""} {
		if m.name = name; p.OwnHostname() != want {
			t.Errorf("%q is sent as %q", name, p.OwnHostname())
		}
	}

	m.name = "(none)"
	m.must(p.SetHostname("leased", false))
	if now, restarted := p.OwnHostname(), newPublisher(false, m.system).OwnHostname(); now != "" || restarted != "" {
		t.Errorf("a leased name is sent as %q, and after a restart as %q", now, restarted)
	}
}
