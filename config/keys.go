package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// A record has no tunnel's key in its text, and so none is ever stored. The daemon that read the file keeps
// its whole text in memory, which lets a revert bring the old key back. Any other finds the key on disk.

const privateKeyName = "privatekey"

// maxKeyFile is far above a key with a comment.
const maxKeyFile = 1 << 16

// keyedText is what a file holds now, by the lines of its record.
type keyedText struct {
	// all is the value of a file that is nothing but a key.
	all model.Secret
	// places has the place of each line of the record, and values the value at each place of the file.
	places []string
	values map[string]model.Secret
	// fault says why the values are missing, or may not be those that were there when the record was made.
	fault error
}

// fillKeys gives each setting that refers to a key its value, and as its fault what is wrong with that.
func fillKeys(c *model.Config, files records) {
	texts := map[*file]*keyedText{}
	for _, l := range c.Links {
		for i := range l.Settings {
			s := &l.Settings[i]
			if s.SecretAt == nil {
				continue
			}
			source, limit := l.Source, input.MaxText
			if s.SecretAt.Line == 0 {
				source, limit = keyFileSource, maxKeyFile
			} else if source == model.Interfaces {
				source = keyFileSource
			}
			f := files.get(s.SecretAt.File, source, limit)
			if texts[f] == nil {
				texts[f] = readKeys(f)
			}
			if f.Public && s.SecretAt.Line > 0 && l.Source == model.Interfaces {
				c.Problems = append(c.Problems, model.Problem{Severity: model.Warning, Pos: *s.SecretAt, Link: l.Name,
					Text: "every user may read this key; give the file the mode 600"})
			}
			var err error
			if s.Secret, err = texts[f].key(s.SecretAt.Line); err != nil {
				s.Faults = []error{fmt.Errorf("%s: %w; a key that the link already has stays", value.Quote(s.SecretAt.File), err)}
			}
		}
	}
}

// key returns the value on a line, or with no line the whole file.
func (t *keyedText) key(line int) (model.Secret, error) {
	key := t.all
	if line > 0 && line <= len(t.places) {
		key = t.values[t.places[line-1]]
	}
	if !key.Known() && t.fault == nil {
		return key, errors.New("the key is no longer there")
	}
	return key, t.fault
}

func readKeys(f *file) *keyedText {
	if f.Fault != "" {
		return &keyedText{fault: errors.New(string(f.Fault))}
	}
	t, text := &keyedText{values: map[string]model.Secret{}}, f.unhidden.Reveal()
	if !f.unhidden.Known() {
		if text, t.fault = readFile(string(f.Path), input.MaxText); t.fault != nil {
			return t
		}
		if info, err := os.Stat(string(f.Path)); err == nil && f.Modified > 1 && info.ModTime().UnixNano() != f.Modified {
			t.fault = errors.New("it has changed since this configuration was read")
		}
	}
	// Both have been decoded before, or are not text at all.
	text, _ = input.Decode(text)
	recorded, _ := input.Decode(string(f.Text))
	t.all = model.NewSecret(uncommented(text))
	t.places, _ = placesIn(recorded)
	places, values := placesIn(text)
	for i, place := range places {
		t.values[place] = model.NewSecret(values[i])
	}
	return t
}

// placesIn returns the value of each line, and a name for its place that outlasts edits elsewhere:
// its key, and the public key in its section or else that section's header. A slip in the name of a key does not move it.
func placesIn(text string) (places, values []string) {
	header, public, start := "", "", 0
	endSection := func() {
		for ; start < len(places); start++ {
			if places[start] != privateKeyName { // A file has only one.
				places[start] += " " + cmp.Or(public, header)
			}
		}
	}
	for text != "" {
		var line string
		line, text = input.CutLine(text)
		const separators = "=: \t"
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line+"=", separators)
		key, given := strings.ToLower(line[:end]), uncommented(strings.TrimLeft(line[end:], separators))
		key = cmp.Or(value.Nearest(key, privateKeyName, "presharedkey"), key)
		if strings.HasPrefix(key, "[") {
			endSection()
			header, public = uncommented(line), ""
		} else if key == "publickey" {
			public = given
		}
		places, values = append(places, key), append(values, given)
	}
	endSection()
	return places, values
}

// uncommented returns what stands before any comment, with no blanks around it.
func uncommented(text string) string {
	text, _, _ = strings.Cut(text, "#")
	return strings.TrimSpace(text)
}
