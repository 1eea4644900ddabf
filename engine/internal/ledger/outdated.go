package ledger

import (
	"strings"
	"unicode"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// outdated ends the digest of an entry that ran with other values than it would get now. No wanted
// hook has such a digest, so the entry is undone and run again like a command that was edited.
const outdated = " outdated"

// outdate marks the commands that name an IF_ variable whose value has changed. An up command takes
// its stanza's up and down commands along, since nothing tells which down command undoes which.
func (l *Ledger) outdate() {
	changed, redone := map[string]bool{}, map[string]bool{}
	for _, en := range l.entries {
		if !l.listed.has[en.digest] || !strings.Contains(en.Command, "IF_") {
			continue
		}
		now := l.listed.entries[slices.IndexFunc(l.listed.entries, func(w entry) bool { return w.digest == en.digest })]
		if now.Stanza != en.Stanza && valuesDiffer(en.Command, en.Stanza, now.Stanza) {
			changed[en.digest], redone[en.stanza] = true, redone[en.stanza] || en.Phase == model.PostUp
		}
	}
	for i, en := range l.entries {
		along := redone[en.stanza] && en.Command != "" && (en.Phase == model.PostUp || en.Phase == model.PreDown)
		if changed[en.digest] || (along && l.listed.has[en.digest]) {
			l.entries[i].digest += outdated
		}
	}
}

func valuesDiffer(command string, a, b *model.Stanza) bool {
	was, is := world.OptionVariables(a.Options), world.OptionVariables(b.Options)
	words := strings.FieldsFunc(command, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	return slices.ContainsFunc(words, func(name string) bool { return was[name] != is[name] })
}
