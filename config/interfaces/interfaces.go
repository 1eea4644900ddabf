// Package interfaces reads interfaces(5) files, in the dialects of ifupdown, ifupdown2 and ifupdown-ng.
package interfaces

import (
	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/pattern"
)

// The limits. Each bounds the time or the memory that a file can cost.
const (
	maxText      = input.MaxText
	maxWords     = 1 << 20        // in all files together; a command counts as one
	maxInStanza  = 1 << 17        // words
	maxTableText = 1 << 20        // bytes in one file that names routing tables
	maxDepth     = 32             // files that include one another
	maxIncludes  = input.MaxFiles // paths that source lines match
	maxWild      = 3              // parts of one path that have wildcards
	maxLinks     = input.MaxLinks
	maxPatterns  = 1 << 10  // different regular expressions in member lists
	maxCopied    = 64 << 20 // bytes that ranges and inheritance stand for
	maxProblems  = input.MaxProblems

	// itemCost is what a copied name or option counts for, beside its text.
	itemCost = 64
)

// Parse reads a file and those that it includes. Faults are among the result's Problems.
// The result may have cycles and links with two masters, and the kinds have not weighed their settings.
func Parse(path string, files input.Files, kinds []kind.Kind) *model.Config {
	r := &reader{
		files:      files,
		grammar:    newGrammar(kinds),
		config:     &model.Config{},
		reading:    map[string]bool{},
		stanzas:    map[string][]*stanza{},
		drafts:     map[string]*draft{},
		patterns:   map[string]*pattern.Pattern{},
		onLoopback: map[string][]model.Setting{},
		nearMisses: map[string]string{},
		said:       map[remark]int{},
		serves:     map[string][]string{},
	}
	r.include(path, model.Pos{File: path}, 0)
	r.inheritAll()
	r.declare()
	r.connect()
	r.configure()
	r.spreadErrors()
	return r.config
}

// reader holds one Parse. Its steps fill the groups of fields in turn.
type reader struct {
	files   input.Files
	grammar grammar
	config  *model.Config

	// reading has each file that was opened, and is true until its last line.
	reading  map[string]bool
	written  []*stanza
	stanzas  map[string][]*stanza
	defaults []*stanza
	marks    []mark
	mappings []mapping
	// serves maps the name of a stanza to the other names that take their options from it.
	serves map[string][]string

	order    []*draft
	drafts   map[string]*draft
	patterns map[string]*pattern.Pattern
	servers  []server
	rules    []placedRule
	// tables is nil until a name needs it. tablesFault is about the last of its files that could not be read.
	tables      iproute.TableNames
	tablesFault error
	// openKinds are the kinds of the links that take members by pattern.
	openKinds []string
	// collectors are the started links among those.
	collectors []*draft
	// onLoopback has the defaults that lo gives each kind.
	onLoopback map[string][]model.Setting
	// nearMisses has the known option that each unknown one resembles, or "".
	nearMisses map[string]string
	scratch    model.Options

	full                          bool
	text, words, includes, copied int
	said                          map[remark]int
	counts                        [2]int
}

// afford charges for text that the file stands for but does not hold, and reports whether it is within the limit.
func (r *reader) afford(pos model.Pos, cost int) bool {
	if r.copied > maxCopied {
		return false
	}
	if r.copied += cost; r.copied > maxCopied {
		r.errorf(&pos, "", "ranges, patterns and inheritance stand for more than %d MiB of text; none is expanded from here on", maxCopied>>20)
		return false
	}
	return true
}

func (r *reader) affordOptions(pos model.Pos, options model.Options) bool {
	if r.copied > maxCopied {
		return false
	}
	total := itemCost
	for _, o := range options {
		total += cost(o)
	}
	return r.afford(pos, total)
}

// cost counts each word as an item, since lists are split.
func cost(o model.Option) int {
	total := len(o.Name) + len(o.Value) + itemCost
	if _, isCommand := phaseOf(o.Name); !isCommand {
		for range items(o.Value) {
			total += itemCost
		}
	}
	return total
}
