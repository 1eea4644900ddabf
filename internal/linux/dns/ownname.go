package dns

import "sync"

// ownName caches the verdict on the kernel's host name. It has a lock of its own, since the
// Publisher's is held while other programs run.
type ownName struct {
	mu sync.Mutex
	// leased is the name that this daemon last took from a lease.
	leased string
	// judged is the last name seen, and verdict is that name or "".
	judged, verdict string
}

func (o *ownName) exclude(leased string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.leased = leased
}

// OwnHostname returns the kernel's host name if somebody chose it. A default one says nothing, and
// one from a lease would keep a server from giving the machine another. It reads files only when
// the name has changed.
func (p *Publisher) OwnHostname() string {
	name, err := p.hostname()
	if err != nil {
		return ""
	}
	o := &p.own
	o.mu.Lock()
	defer o.mu.Unlock()
	if name == o.judged {
		return o.verdict
	}
	earlier := told{Hostname: o.leased}
	if o.leased == "" {
		p.store.Get(document, &earlier)
	}
	if o.judged, o.verdict = name, name; p.isPlaceholder(name, earlier.Hostname) {
		o.verdict = ""
	}
	return o.verdict
}
