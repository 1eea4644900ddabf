// Package dns publishes the name servers, the host name and the time servers. docs/dns.md has the rules.
package dns

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/store"
)

const (
	resolvConf = "/etc/resolv.conf"
	document   = "dns"
	// ownHeader marks netup's files in the folders of other programs.
	ownHeader = "# Written by netup.\n"
	// programLimit is how long resolvconf or systemd-resolved may take.
	programLimit = 10 * time.Second
)

// Publisher is safe for concurrent use.
type Publisher struct {
	initramfs bool
	system
	withheld atomic.Bool
	own      ownName

	mu    sync.Mutex
	store *store.Store
	// told is nil until it is read from the store, and saved is what the store holds.
	told  *told
	saved told
	// resolved is what systemd-resolved should have, by link index.
	resolved map[int]model.DNS
	// moving is set while a goroutine waits to move that to D-Bus.
	moving, closed atomic.Bool
}

// system is the machine, or a stand-in under test.
type system struct {
	root        string
	limit       time.Duration
	linkIndex   func(name string) (int, error)
	hostname    func() (string, error)
	setHostname func([]byte) error
}

// told is what netup has handed to others in this boot, so that a later daemon can take it back.
type told struct {
	// Resolvconf holds the text of each record, and Resolved the settings that went over D-Bus for each link index.
	Resolvconf map[string]string `json:"resolvconf,omitempty"`
	Resolved   map[int]string    `json:"resolved,omitempty"`
	Hostname   string            `json:"hostname,omitempty"`
}

// New touches nothing until it is used.
func New(initramfs bool) *Publisher {
	return newPublisher(initramfs, system{"/", programLimit, linkIndex, kernelHostname, syscall.Sethostname})
}

func newPublisher(initramfs bool, s system) *Publisher {
	return &Publisher{initramfs: initramfs, system: s, store: store.Open(s.path(store.RunDir), s.path(store.LibDir))}
}

func (s *system) path(absolute string) string { return filepath.Join(s.root, absolute) }

// Publish replaces all that was published. The sources are in order of preference. A link without
// servers of its own should be listed too: systemd-resolved needs one for the servers that belong
// to no link. After an error, calling again retries what failed.
func (p *Publisher) Publish(sources []world.LinkDNS) error {
	defer p.lock()()
	p.withheld.Store(false)
	file, err := p.readResolvConf()
	if err != nil {
		if merge(sources).Empty() {
			return nil
		}
		return fmt.Errorf("cannot publish DNS: %w", err)
	}
	// Whoever does not own the file is told nothing, which withdraws what it was told before.
	var forResolved, forResolvconf, forFile []world.LinkDNS
	switch {
	case p.resolvedOwns(file):
		forResolved = sources
		if p.leadsToResolved(file) {
			file = resolvFile{special: true} // netup has nothing to restore there.
		}
	case p.leadsToResolved(file):
		// If systemd-resolved is only late, it will replace the file as it starts.
		forResolved, forFile = sources, sources
	case p.resolvconfOwns(file):
		forResolvconf = sources
	default:
		forFile = sources
	}
	err = errors.Join(p.writeFile(file, forFile), p.tellResolvconf(forResolvconf), p.tellResolved(forResolved))
	if err != nil {
		return errors.New(model.Printable("cannot publish DNS: " + err.Error()))
	}
	return nil
}

// Note explains why the last Publish left the static servers out. It is empty if it did not, and never blocks.
func (p *Publisher) Note() string {
	if !p.withheld.Load() {
		return ""
	}
	return "the dns-* options are not applied, because " + resolvConf + " is kept by hand; empty it to let netup write it"
}

// Servers returns, sorted, the servers that the last Publish of these sources has made the machine's.
func (p *Publisher) Servers(sources []world.LinkDNS) []netip.Addr {
	if p.withheld.Load() {
		return nil
	}
	return list.Sorted(slices.Values(merge(sources).Servers), netip.Addr.Compare)
}

// lock makes p.told available. Its unlock stores any change.
func (p *Publisher) lock() (unlock func()) {
	p.mu.Lock()
	if p.told == nil {
		p.store.Get(document, &p.saved)
		p.told = new(p.saved)
	}
	return func() {
		// A failure costs only the withdrawal after a restart, and the daemon's own store reports the folder.
		if !reflect.DeepEqual(*p.told, p.saved) && p.store.Put(document, p.told, false) == nil {
			p.saved = *p.told
		}
		p.mu.Unlock()
	}
}

// merge returns one list in order, without repeats and without text that could pass for syntax.
func merge(sources []world.LinkDNS) (all model.DNS) {
	for _, source := range sources {
		for _, server := range source.Servers {
			if server = withZone(server, source.Link); server.IsValid() && !slices.Contains(all.Servers, server) {
				all.Servers = append(all.Servers, server)
			}
		}
		for _, domain := range source.Search {
			same := func(other string) bool { return strings.EqualFold(other, domain) }
			if isPlainWord(domain) && !slices.ContainsFunc(all.Search, same) {
				all.Search = append(all.Search, domain)
			}
		}
	}
	return all
}

// withZone names the link of a link-local server, without which a resolver cannot reach it.
func withZone(server netip.Addr, link string) netip.Addr {
	switch {
	case !server.IsLinkLocalUnicast():
	case isPlainWord(server.Zone()):
		return server
	case isPlainWord(link):
		return server.WithZone(link)
	}
	return server.WithZone("")
}

// isPlainWord is strict because resolvconf is a shell script that evaluates what it is given.
func isPlainWord(s string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return s != "" && s[0] != '-' && strings.Trim(s, allowed) == ""
}

// lines returns a configuration in the syntax of resolv.conf(5).
func lines(d model.DNS) string {
	var b strings.Builder
	if len(d.Search) > 0 {
		b.WriteString("search " + strings.Join(d.Search, " ") + "\n")
	}
	for _, server := range d.Servers {
		b.WriteString("nameserver " + server.String() + "\n")
	}
	return b.String()
}
