package config

import (
	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/interfaces"
	"github.com/netup/netup/internal/core/model"
)

// hideTypedKeys takes the keys out of the commands and comments of an interfaces file.
func (f *file) hideTypedKeys() {
	if hidden := raw(interfaces.HideKeys(string(f.Text))); hidden != f.Text {
		f.Text, f.unhidden = hidden, model.NewSecret(string(f.Text))
	}
}

// fillTypedKeys gives the stanzas that have a key's mark the keys of the files.
func (s *Sources) fillTypedKeys(c *model.Config) {
	var keys model.KeyRing
	for _, l := range c.Links {
		for _, stanza := range l.Ifupdown.Stanzas {
			if !hasKeyMark(stanza) {
				continue
			}
			if keys == nil {
				keys = s.typedKeys()
			}
			stanza.Keys = keys
		}
	}
}

func hasKeyMark(s *model.Stanza) (found bool) {
	for i := range s.Commands {
		found = found || model.HasKeyMark(s.Commands[i].Text)
	}
	for i := range s.Options {
		found = found || model.HasKeyMark(s.Options[i].Value)
	}
	return found
}

// typedKeys finds the keys of a stored configuration on disk.
func (s *Sources) typedKeys() model.KeyRing {
	keys := model.KeyRing{}
	for i := range s.files {
		if f := &s.files[i]; f.Source == model.Interfaces && model.HasKeyMark(string(f.Text)) {
			text := f.unhidden.Reveal()
			if !f.unhidden.Known() {
				text, _ = readFile(string(f.Path), input.MaxText) // A command whose key is gone fails, and says so.
			}
			text, _ = input.Decode(text)
			keys.Add(text)
		}
	}
	return keys
}
