package interfaces

import (
	"path/filepath"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// include reads a file once, however often it is named, as ifupdown does.
func (r *reader) include(path string, from model.Pos, depth int) {
	text, identity, err := r.files.Read(path, maxText-r.text)
	if open, known := r.reading[identity]; err == nil && known {
		if open {
			r.errorf(&from, "", "include loop: %s is already being read; remove this line or narrow its pattern", value.Quote(path))
		}
		return
	}
	r.text += len(text)
	if err == nil {
		text, err = input.Decode(text)
	}
	if err != nil {
		r.errorf(&from, "", "cannot read %s: %v", value.Quote(path), err)
		return
	}
	r.reading[identity] = true
	f := file{reader: r, depth: depth}
	for l := range lines(path, text) {
		if r.words > maxWords {
			break
		}
		if f.affordWords(l) {
			f.take(l)
		}
	}
	r.reading[identity] = false
}

// source follows a source or source-directory line.
func (f *file) source(l line) {
	if f.depth == maxDepth {
		f.errorf(&l.pos, "", "%s %s: files include one another more than %d deep", l.keyword, value.Quote(l.value), maxDepth)
		return
	}
	patterns := strings.Fields(l.value)
	if whole := unquoted(l.value); whole != l.value && !strings.ContainsAny(whole, `"'`) {
		patterns = []string{whole}
	}
	for _, pattern := range patterns {
		f.sourceMatches(l, shellPattern(unquoted(pattern)))
	}
}

func (f *file) sourceMatches(l line, pattern string) {
	if _, err := filepath.Match(pattern, ""); err != nil {
		f.errorf(&l.pos, "", "%s: %s is not a shell pattern; close each [ with ]", l.keyword, value.Quote(pattern))
		return
	}
	parts := strings.Split(pattern, "/")
	if len(slices.DeleteFunc(parts, func(part string) bool { return !strings.ContainsAny(part, "*?[") })) > maxWild {
		f.errorf(&l.pos, "", "%s: %s has wildcards in more than %d parts; name the folders", l.keyword, value.Quote(pattern), maxWild)
		return
	}
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(input.Literal(filepath.Dir(l.pos.File)), pattern)
	}
	wholeFolder := l.keyword != "source"
	if wholeFolder {
		pattern = filepath.Join(pattern, "*")
	}
	if !f.countInclude(l) {
		return
	}
	for _, path := range f.files.Glob(pattern) {
		if !f.countInclude(l) {
			return
		}
		name := filepath.Base(path)
		hidden := strings.HasPrefix(name, ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
		if !hidden && (!wholeFolder || madeOf(name, "_-")) {
			f.include(path, l.pos, f.depth+1)
		}
	}
}

func (f *file) countInclude(l line) bool {
	if f.includes++; f.includes == maxIncludes+1 {
		f.errorf(&l.pos, "", "%s %s: more than %d paths are included; the rest are not read", l.keyword, value.Quote(l.value), maxIncludes)
	}
	return f.includes <= maxIncludes
}

// shellPattern respells the shell's negated class for Go.
func shellPattern(pattern string) string { return strings.ReplaceAll(pattern, "[!", "[^") }

// madeOf reports whether a word has only ASCII letters, digits and the extra characters.
func madeOf(word, extra string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !isDigit(r) && !strings.ContainsRune(extra, r)
	})
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
