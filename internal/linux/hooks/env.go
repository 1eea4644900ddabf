package hooks

import (
	"cmp"
	"maps"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment is all that a hook gets. Nothing of netup's own is passed on, so no hook can tell
// systemd that the machine is online, or feed the watchdog.
func environment(link string, h world.Hook) []string {
	iface, mode := cmp.Or(h.Stanza.Iface, link), "start"
	if h.Phase == model.PreDown || h.Phase == model.PostDown {
		mode = "stop"
	}
	env := []string{
		"IFACE=" + iface,
		"LOGICAL=" + cmp.Or(h.Stanza.Logical, iface),
		"ADDRFAM=" + h.Stanza.Family,
		"METHOD=" + h.Stanza.Method,
		"MODE=" + mode,
		"PHASE=" + h.Phase.String(),
		"CLASS=" + h.Stanza.Class,
		"VERBOSITY=0",
		searchPath,
	}
	options := world.OptionVariables(h.Stanza.Options)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		env = append(env, name+"="+options[name])
	}
	return env
}

// withKeys puts a stanza's keys back into the variables. Such a stanza is private, so its command is among those.
func withKeys(env []string, keys model.KeyRing) (_ []string, err error) {
	for i := 0; keys != nil && err == nil && i < len(env); i++ {
		env[i], err = keys.Reveal(env[i])
	}
	return env, err
}
