package dns

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxHostname is the kernel's limit.
const maxHostname = 64

// SetHostname sets the kernel's host name if the machine has none, or with force in any case.
// An empty name changes nothing.
func (p *Publisher) SetHostname(name string, force bool) error {
	if name == "" {
		return nil
	}
	if len(name) > maxHostname {
		name, _, _ = strings.Cut(name, ".")
	}
	if !isPlainWord(name) || len(name) > maxHostname {
		return fmt.Errorf("%q is not a host name", name)
	}
	defer p.lock()()
	current, err := p.hostname()
	if err != nil || current == name || !force && !p.isPlaceholder(current, p.told.Hostname) {
		return err
	}
	if !force {
		p.own.exclude(name)
	}
	if err := p.setHostname([]byte(name)); err != nil {
		return fmt.Errorf("cannot set the host name: %w", err)
	}
	if p.told.Hostname = name; force {
		p.told.Hostname = ""
	}
	return nil
}

// isPlaceholder reports whether nobody chose the name: it is a default, or came from an earlier lease.
func (p *Publisher) isPlaceholder(name, leased string) bool {
	if p.hasStaticHostname(name) {
		return false
	}
	switch name {
	case "", "(none)", "localhost", "localhost.localdomain", leased:
		return true
	}
	fallback, _ := os.ReadFile(p.path("/run/systemd/default-hostname")) // there only if systemd had to choose
	return name == strings.TrimSpace(string(fallback))
}

func (s *system) hasStaticHostname(name string) bool {
	static, _ := os.ReadFile(s.path("/etc/hostname"))
	return name != "" && !strings.HasPrefix(name, "localhost") && name == strings.TrimSpace(string(static))
}

func kernelHostname() (string, error) {
	var uts unix.Utsname
	err := unix.Uname(&uts)
	return unix.ByteSliceToString(uts.Nodename[:]), err
}
