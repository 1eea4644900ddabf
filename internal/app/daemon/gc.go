package daemon

import "runtime/debug"

// manyLinks is where the daemon's heap begins to outweigh its program.
const manyLinks = 100

// paceGC bounds the garbage, which Go lets grow as large as the live heap. With thousands of links that would be tens of MB.
func paceGC(links int) {
	const tight, usual = 25, 100
	if links > manyLinks {
		debug.SetGCPercent(tight)
	} else {
		debug.SetGCPercent(usual)
	}
}

// releaseGarbage gives back the pages that a bring-up has left free. They are too scattered for the large buffers that follow.
func releaseGarbage(links int) {
	if links > manyLinks {
		debug.FreeOSMemory()
	}
}
