package wireguard

import (
	"errors"
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

const (
	pathOption    = "wireguard-config-path"
	quickExecutor = "wireguard-quick"
)

var parentOptions = []string{"wireguard-dev", "wireguard-physdev"}

func (wireGuardKind) Dialect() kind.Dialect {
	return kind.Dialect{Shaping: append([]string{pathOption}, parentOptions...), Executors: []string{quickExecutor}}
}

func (wireGuardKind) Recognise(name string, options model.Options) (shape kind.Shape, ok bool) {
	for _, option := range parentOptions {
		if o, given := options.Last(option); given {
			shape.Parent = o
		}
	}
	if shape.File, ok = options.Last(pathOption); !ok {
		shape.File = model.Option{Name: pathOption, Value: "/etc/wireguard/" + name + ".conf"}
	}
	return shape, ok || kind.Uses(options, kindName) || kind.Uses(options, quickExecutor)
}

// fileKeys are those of wg(8) and wg-quick(8). Each gives a setting, or else stands for an option of a stanza.
var fileKeys = []struct {
	name, setting, option string
	ofPeer, quick         bool
}{
	{name: "PrivateKey", setting: privateKey},
	{name: "ListenPort", setting: listenPort},
	{name: "FwMark", setting: mark},
	{name: "PublicKey", setting: publicKey, ofPeer: true},
	{name: "PresharedKey", setting: presharedKey, ofPeer: true},
	{name: "AllowedIPs", setting: allowedIPs, ofPeer: true},
	{name: "Endpoint", setting: endpoint, ofPeer: true},
	{name: "PersistentKeepalive", setting: keepalive, ofPeer: true},
	{name: "Table", setting: routeTable, quick: true},
	{name: "Address", option: "address", quick: true},
	{name: "DNS", option: "dns-nameservers", quick: true},
	{name: "MTU", option: "mtu", quick: true},
	{name: "PreUp", option: "pre-up", quick: true},
	{name: "PostUp", option: "post-up", quick: true},
	{name: "PreDown", option: "pre-down", quick: true},
	{name: "PostDown", option: "post-down", quick: true},
	{name: "SaveConfig", quick: true},
}

// file is a wg-style file while it is being read.
type file struct {
	link string
	kind.Filing
	// section is "" before the first, and after a bad header.
	section string
	// quick is set once the file is known to be wg-quick's, which routes the allowed IPs.
	quick bool
	// own are the link's settings. Each peer has its own list, which begins with its public key.
	own   []model.Setting
	peers [][]model.Setting
}

const interfaceSection, peerSection = "[Interface]", "[Peer]"

var errNoPublicKey = errors.New("it has no PublicKey, and is left out; add one")

func (wireGuardKind) ReadFile(link string, options model.Options, lines []model.Option) kind.Filing {
	f := &file{link: link, quick: kind.Uses(options, quickExecutor)}
	for _, line := range lines {
		text, _, _ := strings.Cut(line.Value, "#")
		name, rest, assigns := strings.Cut(strings.TrimSpace(text), "=")
		switch line.Name, line.Value = strings.TrimSpace(name), strings.TrimSpace(rest); {
		case line.Name == "" && !assigns:
		case strings.HasPrefix(name, "["):
			f.begin(line)
		case !assigns:
			// Such a line is not quoted: it may be a key.
			f.errorf(line, "this line is neither a [section] nor NAME = VALUE")
		default:
			f.assign(line)
		}
	}
	if f.quick && f.peers != nil {
		f.Settings = read(routeTable, model.Option{Name: "Table", Value: tableAuto})
	}
	f.Settings = append(f.Settings, f.own...)
	for _, settings := range f.peers {
		f.Settings = append(f.Settings, settings...)
	}
	return f.Filing
}

func read(name string, line model.Option) []model.Setting {
	key, _ := Kind.Schema().Key(name)
	return key.Read(line)
}

func (f *file) errorf(line model.Option, format string, args ...any) {
	f.Problems = append(f.Problems, model.Problem{Pos: line.Pos, Link: f.link, Text: fmt.Sprintf(format, args...)})
}

func (f *file) begin(header model.Option) {
	i, err := value.Choice(header.Name, interfaceSection, peerSection)
	if f.section = ""; err != nil {
		f.errorf(header, "%v", err)
		return
	}
	if f.section = []string{interfaceSection, peerSection}[i]; f.section == peerSection {
		header.Name = peerSection
		missing := model.Setting{Kind: kindName, Key: publicKey, From: header, Faults: []error{errNoPublicKey}}
		f.peers = append(f.peers, []model.Setting{missing})
	}
}

func (f *file) assign(line model.Option) {
	names := make([]string, len(fileKeys))
	for i := range fileKeys {
		names[i] = fileKeys[i].name
	}
	i, err := value.Choice(line.Name, names...)
	if err != nil {
		if len(line.Name) > len("PersistentKeepalives") {
			line.Name = model.Hidden // A key ends in "=", and so reads as a name.
		}
		if value.Nearest(line.Name, names...) == "Table" {
			f.own = append(f.own, read(routeTable, model.Option{Value: tableOff})...) // as for a bad value
		}
		f.errorf(line, "unknown key %s%s", value.Quote(line.Name), value.Hint(line.Name, names...))
		return
	}
	key, section := &fileKeys[i], interfaceSection
	if key.ofPeer {
		section = peerSection
	}
	switch line.Name, f.quick = key.name, f.quick || key.quick; {
	case f.section != section:
		f.errorf(line, "%s belongs in the section %s", key.name, section)
	case key.setting == publicKey:
		if f.peers[len(f.peers)-1][0].From.Name != peerSection {
			f.errorf(line, "this [Peer] has a PublicKey already; put another [Peer] before the second")
			f.peers = append(f.peers, make([]model.Setting, 1))
		}
		f.peers[len(f.peers)-1][0] = read(publicKey, line)[0]
	case key.ofPeer:
		f.peers[len(f.peers)-1] = append(f.peers[len(f.peers)-1], read(key.setting, line)...)
	case key.setting != "":
		f.own = append(f.own, read(key.setting, line)...)
	case key.option != "":
		f.addOption(key.option, line)
	default:
		if saves, err := value.Bool(line.Value); saves || err != nil {
			f.errorf(line, "SaveConfig is not applied: netup never writes to its configuration, so what wg changes is lost with the link")
			f.Problems[len(f.Problems)-1].Severity = model.Warning
		}
	}
}

func (f *file) addOption(name string, line model.Option) {
	add := func(name, text string) {
		f.Options = append(f.Options, model.Option{Name: name, Value: text, Pos: line.Pos})
	}
	switch line.Name {
	case "Address", "DNS":
		for _, word := range value.Words(line.Value) {
			switch addr, err := value.Addr(word); {
			case line.Name == "Address" && err == nil:
				add(name, fmt.Sprint(addr, "/", addr.BitLen()))
			case line.Name == "DNS" && err != nil:
				add("dns-search", word)
			default:
				add(name, word)
			}
		}
	case "MTU":
		add(name, line.Value)
	default:
		f.addCommand(line, func(command string) { add(name, command) })
	}
}

func (f *file) addCommand(line model.Option, add func(command string)) {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_=+.-"
	switch {
	case strings.Contains(line.Value, model.Hidden):
		f.errorf(line, "%s: netup keeps no command that has a key in it; move the command to a script", line.Name)
	case strings.Contains(line.Value, "%i") && strings.Trim(f.link, plain) != "":
		f.errorf(line, `%s: the shell would not take %s as a plain word; write "$IFACE" for %%i`, line.Name, value.Quote(f.link))
	case line.Value != "":
		add(strings.ReplaceAll(line.Value, "%i", f.link))
	}
}
