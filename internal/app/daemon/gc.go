package daemon

import "runtime/debug"

// manyLinks is where the daemon's heap begins to outweigh its program.
const manyLinks = 100

// paceGC lets the garbage grow to about the same size whatever the number of links. Go would let it grow
// as large as the live heap: tens of MB with thousands of links, and so little with hundreds that
// collecting took a tenth of a bring-up.
func paceGC(links int) {
	const least, usual, most, linksAtUsual = 25, 100, 200, 1000
	if links > manyLinks {
		debug.SetGCPercent(min(max(usual*linksAtUsual/links, least), most))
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
