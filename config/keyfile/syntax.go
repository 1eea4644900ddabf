package keyfile

import (
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// These bound the work for one value, and for one file.
const maxLine, maxLines = 1 << 16, 1 << 17

// group holds the keys under all the headers of one name. A group that the file lacks is empty.
type group struct {
	*profile
	name    string
	pos     model.Pos
	entries []*entry
	byKey   map[string]*entry
}

// entry is the last line for a key. Its Name is GROUP.KEY, and its Value still has its escapes.
type entry struct {
	model.Option
	key string
	// taken is set once the reader has dealt with it.
	taken bool
}

// shortName returns the one name of a type or group that has two.
func shortName(name string) string {
	switch name {
	case "802-3-ethernet":
		return "ethernet"
	case "802-11-wireless":
		return "wifi"
	}
	return name
}

func (p *profile) group(name string) *group {
	if g := p.byHeader[name]; g != nil {
		return g
	}
	return &group{profile: p, name: name}
}

// header returns the group's first header, for a message.
func (g *group) header() model.Option { return model.Option{Name: "[" + g.name + "]", Pos: g.pos} }

// split takes a file apart. Where NetworkManager would skip all of it, the error costs only that line.
func (r *reader) split(file, raw string) *profile {
	p := &profile{reader: r, path: file, byHeader: map[string]*group{}, link: &model.Link{Pos: model.Pos{File: file, Line: 1}}}
	text, err := input.Decode(raw)
	if !p.failed(&model.Option{}, err) && text != raw {
		p.errorf(&model.Option{}, "the file begins with a byte order mark, so NetworkManager skips it; save it as plain UTF-8")
	}
	var current *group
	for number := 1; text != ""; number++ {
		var line string
		line, text = input.CutLine(text)
		here := model.Option{Pos: model.Pos{File: file, Line: number}}
		if number > maxLines {
			p.errorf(&here, "the rest of the file is not read; the most is %d lines", maxLines)
			break
		}
		line = strings.TrimLeft(line, " \t\f\v")
		key, val, assigns := strings.Cut(line, "=")
		switch header := strings.TrimSpace(line); {
		case header == "" || line[0] == '#':
		case len(line) > maxLine:
			p.errorf(&here, "the line is too long; the most is %d bytes", maxLine)
		case line[0] == ';':
			p.errorf(&here, `";" starts no comment here, and makes NetworkManager skip the file; write "#"`)
		case line[0] == '[':
			name, rest, closed := strings.Cut(header[1:], "]")
			if !closed || rest != "" {
				p.errorf(&here, "a header is a name in brackets, alone on its line, as in [ipv4]")
			}
			current = p.begin(shortName(name), here.Pos)
		case !assigns || key == "":
			// The line is not quoted, since it may be a piece of a secret.
			p.errorf(&here, "the line is neither a [group], nor KEY=VALUE, nor a # comment")
		case current == nil:
			p.errorf(&here, "%s stands before the first group; put a header such as [connection] above it", value.Quote(key))
		default:
			current.set(strings.TrimSpace(key), strings.TrimLeft(val, " \t"), here.Pos)
		}
	}
	return p
}

func (p *profile) begin(name string, pos model.Pos) *group {
	g := p.byHeader[name]
	if g == nil {
		g = &group{profile: p, name: name, pos: pos, byKey: map[string]*entry{}}
		p.byHeader[name], p.groups = g, append(p.groups, g)
	}
	return g
}

func (g *group) set(key, val string, pos model.Pos) {
	e := g.byKey[key]
	if e == nil {
		e = &entry{key: key}
		g.byKey[key], g.entries = e, append(g.entries, e)
	}
	e.Option = model.Option{Name: g.name + "." + key, Value: val, Pos: pos}
}
