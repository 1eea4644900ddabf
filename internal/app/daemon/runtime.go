package daemon

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

// manyLinks is where the daemon's heap begins to outweigh its program.
const manyLinks = 100

// collector tunes Go's garbage collector for the number of links. It is safe for concurrent use.
type collector struct{ many atomic.Bool }

// pace lets the garbage grow to about the same size whatever the number of links. Go would let it grow
// as large as the live heap, which is tens of MB with thousands of links.
func (c *collector) pace(links int) {
	const least, usual, linksAtUsual = 20, 100, 800
	c.many.Store(links > manyLinks)
	debug.SetGCPercent(min(max(usual*linksAtUsual/max(links, 1), least), usual))
}

// makeRoom comes before a large document is stored. The pages that a bring-up has left free are too
// scattered for its buffers, which would otherwise come on top of them.
func (c *collector) makeRoom() {
	if c.many.Load() {
		debug.FreeOSMemory()
	}
}

// growStack gives the loop its whole stack while that is nearly empty. Go would double it several
// times during the first bring-up, and each time look up every frame in tables that are not in memory yet.
//
//go:noinline
func growStack() {
	var room [48 << 10]byte
	runtime.KeepAlive(&room)
}
