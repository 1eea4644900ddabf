package keyfile

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// An empty value is the same as none, so each function here returns an empty Value for an absent key.

var unescape = strings.NewReplacer(`\s`, " ", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\;`, ";", `\\`, `\`)

// raw returns a value as it is written. Of several keys, the first that is there counts.
func (g *group) raw(keys ...string) (found model.Option) {
	g.asked[g.name] = list.Add(g.asked[g.name], keys...)
	for _, key := range keys {
		if e := g.byKey[key]; e != nil {
			if e.taken = true; found.Value == "" {
				found = e.Option
			}
		}
	}
	return found
}

// free returns a value in which any character may be meant.
func (g *group) free(key string) model.Option {
	o := g.raw(key)
	o.Value = unescape.Replace(o.Value)
	return o
}

// text returns a value that has no use for quotes or blanks.
func (g *group) text(keys ...string) model.Option {
	o := g.bare(g.raw(keys...))
	o.Value = unescape.Replace(o.Value)
	return o
}

// bare takes off, with an error, what other formats allow around a value.
func (p *profile) bare(o model.Option) model.Option {
	meant := o.Value
	for _, comment := range []string{" #", "\t#"} {
		meant, _, _ = strings.Cut(meant, comment)
	}
	if meant = strings.TrimSpace(meant); len(meant) > 1 && strings.Contains(`"'`, meant[:1]) && meant[0] == meant[len(meant)-1] {
		meant = meant[1 : len(meant)-1]
	}
	if meant != o.Value {
		p.errorf(&o, "NetworkManager takes all of %s as the value; leave out quotes, comments and blanks at the end", value.Quote(o.Value))
	}
	o.Value = meant
	return o
}

// word is text for a number or a boolean, after which NetworkManager allows blanks.
func (g *group) word(keys ...string) model.Option {
	o := g.raw(keys...)
	o.Value = strings.TrimSpace(o.Value)
	return g.bare(o)
}

func (g *group) flag(key string, fallback bool) bool {
	o := g.word(key)
	if o.Value == "" {
		return fallback
	}
	on, err := value.Bool(o.Value)
	if err != nil {
		g.errorf(&o, "%s is neither true nor false", value.Quote(o.Value))
		return fallback
	}
	if !slices.Contains([]string{"true", "false", "1", "0"}, o.Value) {
		g.errorf(&o, "NetworkManager does not understand %s, and would use %t; write %t", value.Quote(o.Value), fallback, on)
	}
	return on
}

func (g *group) number(key string, least, most, fallback int64) int64 {
	o := g.word(key)
	if o.Value == "" {
		return fallback
	}
	n, err := value.Int(o.Value, least, most)
	if g.failed(&o, err) {
		return fallback
	}
	return n
}

// items returns the members of a list, each as an Option of its own.
func (g *group) items(keys ...string) (all []model.Option) {
	o := g.bare(g.raw(keys...))
	text, start := o.Value+";", 0
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+2 < len(text) {
			i++
		} else if text[i] == ';' {
			if o.Value, start = unescape.Replace(text[start:i]), i+1; o.Value != "" {
				all = append(all, o)
			}
		}
	}
	return all
}

// words is items for a list in whose members no blank or comma can be meant.
func (g *group) words(keys ...string) (all []model.Option) {
	for _, o := range g.items(keys...) {
		words := value.Words(o.Value)
		if len(words) != 1 || words[0] != o.Value {
			g.errorf(&o, `NetworkManager takes %s as one item; put only ";" between the items`, value.Quote(o.Value))
		}
		for _, o.Value = range words {
			all = append(all, o)
		}
	}
	return all
}

// numbered returns the entries whose keys are one of the stems, with or without a number, in the order of the numbers.
func (g *group) numbered(stems ...string) []*entry {
	g.raw(stems[0] + "1")
	var found []*entry
	for _, e := range g.entries {
		if stem, number := splitKey(e.key); slices.Contains(stems, stem) && (number < 0 || e.key == stem+strconv.Itoa(number)) {
			if e.taken = true; e.Value != "" {
				found = append(found, e)
			}
		}
	}
	list.Sort(found, func(a, b *entry) int {
		stemA, numberA := splitKey(a.key)
		stemB, numberB := splitKey(b.key)
		return cmp.Or(cmp.Compare(numberA, numberB), cmp.Compare(stemB, stemA))
	})
	return found
}

// splitKey returns -1 for a key that ends in no number.
func splitKey(key string) (stem string, number int) {
	stem = strings.TrimRight(key, "0123456789")
	number, err := value.Int(key[len(stem):], 0, math.MaxInt32)
	if err != nil {
		return key, -1
	}
	return stem, number
}

// parseMAC also reads the six decimal numbers of old files.
func parseMAC(s string) (model.MAC, error) {
	var mac model.MAC
	numbers := strings.Split(strings.TrimSuffix(s, ";"), ";")
	if len(numbers) != len(mac) {
		return model.ParseMAC(s)
	}
	for i, text := range numbers {
		n, err := value.Int[uint8](text, 0, math.MaxUint8)
		if err != nil {
			return model.MAC{}, err
		}
		mac[i] = n
	}
	return mac, nil
}
