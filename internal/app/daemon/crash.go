package daemon

// aliveDocument exists from a daemon's start until it is told to stop. It is a document of its
// own because a full disk still lets a file be removed.
const aliveDocument = "alive"

// crashed reports whether the last daemon of this boot ended without being told to.
func (d *daemon) crashed() (alive bool) { return d.store.Get(aliveDocument, &alive) && alive }

func (d *daemon) markAlive() {
	_ = d.store.Put(aliveDocument, true, false) // the store's Problems has any failure
}

// markStopped must not be deferred, since a panic runs deferred calls too.
func (d *daemon) markStopped() { d.store.Delete(aliveDocument) }
