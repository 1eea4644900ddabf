package dns

import "testing"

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
