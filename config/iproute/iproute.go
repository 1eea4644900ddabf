// Package iproute reads routes and rules in the words of "ip route" and "ip rule".
package iproute

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// Context is what the place of a route or a rule says about it.
type Context struct {
	// Link is the one whose stanza holds it.
	Link string
	// Family holds where no address tells the family.
	Family model.Family
	// Table returns the number that a table's name stands for.
	Table func(name string) (uint32, error)
}

// keyword is a word of ip's, which fills in part of a T.
type keyword[T any] struct {
	// name is the same for all spellings of one keyword.
	name string
	// alone is set for one that takes no value. read then gets the word itself.
	alone bool
	read  func(into *T, value string) error
}

// grammar holds the keywords by their spellings.
type grammar[T any] map[string]keyword[T]

func (g grammar[T]) add(read func(*T, string) error, spellings ...string) {
	for _, s := range spellings {
		g[s] = keyword[T]{name: spellings[0], read: read}
	}
}

// addChoice adds words that take no value, and of which only one may be given.
func (g grammar[T]) addChoice(read func(*T, string) error, words ...string) {
	for _, w := range words {
		g[w] = keyword[T]{name: words[0], alone: true, read: read}
	}
}

// read takes up all the words. A value that begins like an address, with no keyword before it, is one for implied.
func (g grammar[T]) read(into *T, words []string, implied string) error {
	seen := map[string]string{}
	for len(words) > 0 {
		word := words[0]
		k, known := g[word]
		switch {
		case !known && implied != "" && seen[implied] == "" && meantAsPrefix(word):
			k = g[implied]
		case !known:
			return g.unknown(word)
		case !k.alone && len(words) == 1:
			return fmt.Errorf("%s needs a value after it", word)
		case !k.alone:
			words = words[1:]
		}
		if seen[k.name] != "" {
			return fmt.Errorf("%s says again what %s has said; keep one", value.Quote(word), value.Quote(seen[k.name]))
		}
		seen[k.name] = word
		if err := k.read(into, words[0]); err != nil && known {
			return fmt.Errorf("%s: %w", word, err)
		} else if err != nil {
			return err
		}
		words = words[1:]
	}
	return nil
}

func (g grammar[T]) unknown(word string) error {
	if word == "add" || word == "ip" {
		return fmt.Errorf(`leave out %q: the option takes only the words that follow "add"`, word)
	}
	spellings := list.Keys(g)
	if hint := value.Hint(word, append(spellings, "default")...); hint != "" {
		return fmt.Errorf("unknown word %s%s", value.Quote(word), hint)
	}
	return fmt.Errorf("netup does not take %s here; use an up command for more than: %s", value.Quote(word), strings.Join(spellings, ", "))
}

func meantAsPrefix(word string) bool { return isEverything(word) || strings.ContainsAny(word, ".:/") }

func isEverything(word string) bool { return word == "default" || word == "all" || word == "any" }

// parsePrefix returns the zero Prefix for a word that means every address of either family.
func parsePrefix(word string) (netip.Prefix, error) {
	if isEverything(word) {
		return netip.Prefix{}, nil
	}
	return value.Prefix(word)
}

// familyOf returns the one family of the valid addresses, or else the context's.
func (c Context) familyOf(addrs ...netip.Addr) (model.Family, error) {
	addrs = slices.DeleteFunc(addrs, func(a netip.Addr) bool { return !a.IsValid() })
	if len(addrs) == 0 {
		return c.Family, nil
	}
	if i := slices.IndexFunc(addrs, func(a netip.Addr) bool { return a.Is4() != addrs[0].Is4() }); i >= 0 {
		return 0, fmt.Errorf("%s and %s are of different families; write a line for each family", addrs[0], addrs[i])
	}
	return model.FamilyOf(addrs[0]), nil
}

// parseNumber reads a decimal number, or a hexadecimal one after 0x. ip would take a leading zero for octal.
func parseNumber(word string) (uint32, error) {
	digits, base := word, 10
	if hex, ok := strings.CutPrefix(strings.ToLower(word), "0x"); ok {
		digits, base = hex, 16
	} else if len(word) > 1 && word[0] == '0' {
		return 0, fmt.Errorf("%s could be octal; leave out the leading zero", value.Quote(word))
	}
	n, err := strconv.ParseUint(digits, base, 32)
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole number from 0 to 4294967295", value.Quote(word))
	}
	return uint32(n), nil
}

var routeTypes = []string{model.Unicast.String(), model.Blackhole.String(), model.Unreachable.String(), model.Prohibit.String()}

func routeType(word string) model.RouteType { return model.RouteType(slices.Index(routeTypes, word)) }
