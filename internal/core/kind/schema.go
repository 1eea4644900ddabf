package kind

import (
	"errors"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// Schema is what every reader must know of a kind.
type Schema struct {
	// Name is the kernel's name for the kind.
	Name string
	Keys []Key
	// Routes is set for a kind whose Spec is a VRF, so that its members keep their addresses.
	Routes bool
}

// Key returns the setting that goes by that name.
func (s Schema) Key(name string) (Key, bool) {
	i := slices.IndexFunc(s.Keys, func(k Key) bool { return slices.Contains(k.Names, name) })
	if i < 0 {
		return Key{}, false
	}
	return s.Keys[i], true
}

// Key describes one setting of a kind.
type Key struct {
	Kind string
	// Names holds the kernel's name for the setting, and then its synonyms.
	Names []string
	// Check turns a text into the form in which the kind keeps the value.
	Check func(text string) (string, error)
	// List is set when the text is a run of words, each of which is checked alone.
	List bool
	// PerPort is set when each member of a link has a value of its own.
	PerPort bool
	// Secret, unless zero, says where the value is. It then needs no Check.
	Secret SecretPlace
}

// SecretPlace says how a source gives a secret.
type SecretPlace uint8

// The places: on the setting's own line, or in the file whose path stands there.
const (
	Inline SecretPlace = iota + 1
	InFile
)

// Read checks what a user wrote. It returns one Setting, or one for each port that the text names.
func (k *Key) Read(written model.Option) []model.Setting {
	if !k.PerPort {
		return []model.Setting{k.check("", written)}
	}
	var all []model.Setting
	for _, a := range assignments(written.Value, k.List) {
		written.Value = a.text
		all = append(all, k.check(a.port, written))
	}
	return all
}

func (k *Key) check(port string, written model.Option) model.Setting {
	s := model.Setting{Kind: k.Kind, Key: k.Names[0], Port: port, From: written}
	switch {
	case k.Secret == Inline:
		s.From.Value, s.SecretAt = model.Hidden, new(written.Pos)
		return s
	case k.Secret == InFile && strings.HasPrefix(written.Value, "/"):
		s.SecretAt = &model.Pos{File: written.Value}
		return s
	case k.Secret == InFile:
		s.From.Value, s.Faults = model.Hidden, []error{errors.New("the path does not begin with a slash; write the whole of it")}
		return s
	case !k.List:
		if checked, err := k.Check(written.Value); err != nil {
			s.Faults = []error{err}
		} else {
			s.Value = checked
		}
		return s
	}
	var good []string
	for _, word := range value.Words(written.Value) {
		if _, err := k.Check(word); err != nil {
			s.Faults = append(s.Faults, err)
		} else {
			good = append(good, word)
		}
	}
	s.Value = strings.Join(good, " ")
	return s
}

type assignment struct{ port, text string }

// assignments splits a run of "PORT=N", "PORT:N" and "PORT N". A lone N has no port.
// For a list, each word without a port goes with the one before it.
func assignments(s string, list bool) []assignment {
	var all []assignment
	for words := value.Words(s); len(words) > 0; words = words[1:] {
		switch at := strings.IndexAny(words[0], "=:"); {
		case at >= 0:
			all = append(all, assignment{words[0][:at], words[0][at+1:]})
		case list && all != nil:
			all[len(all)-1].text += " " + words[0]
		case !list && len(words) > 1:
			all = append(all, assignment{words[0], words[1]})
			words = words[1:]
		default:
			all = append(all, assignment{"", words[0]})
		}
	}
	return all
}
