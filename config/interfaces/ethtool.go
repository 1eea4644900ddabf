package interfaces

import (
	"fmt"
	"math"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// ifupdown2 and ifupdown-ng hand the options of a NIC's driver to ethtool. So does netup, in pre-up commands.

// ethtoolOptions has the start of each option's name, ethtool's flag, and the start of ethtool's word. The rest of the name ends that word.
var ethtoolOptions = []struct{ prefix, flag, word string }{
	{"link-speed", "-s", "speed"}, {"link-duplex", "-s", "duplex"}, {"link-autoneg", "-s", "autoneg"}, {"link-lanes", "-s", "lanes"},
	{"link-fec", "--set-fec", "encoding"}, {"ring-rx", "-G", "rx"}, {"ring-tx", "-G", "tx"}, {"rx-vlan-filter", "-K", "rx-vlan-filter"},
	{"gro-offload", "-K", "gro"}, {"gso-offload", "-K", "gso"}, {"lro-offload", "-K", "lro"}, {"tso-offload", "-K", "tso"},
	{"ufo-offload", "-K", "ufo"}, {"rx-offload", "-K", "rx"}, {"tx-offload", "-K", "tx"},

	{"ethtool-link-fec", "--set-fec", "encoding"}, {"ethtool-link-", "-s", ""}, {"ethtool-ethernet-", "-s", ""}, {"ethtool-msglvl", "-s", "msglvl"},
	{"ethtool-pause-", "-A", ""}, {"ethtool-offload-", "-K", ""}, {"ethtool-dma-ring-", "-G", ""}, {"ethtool-coalesce-", "-C", ""},
}

// ethtoolCall is a command while its words are collected.
type ethtoolCall struct {
	flag string
	pos  model.Pos
	// settings have ethtool's words as their names.
	settings model.Options
}

// takeForEthtool reports whether the option is one of ethtool's.
func (s *section) takeForEthtool(o *model.Option) bool {
	for _, row := range ethtoolOptions {
		rest, found := strings.CutPrefix(o.Name, row.prefix)
		if !found || (rest == "") != (row.word != "") {
			continue
		}
		setting := model.Option{Name: row.word + rest, Value: unquoted(o.Value), Pos: o.Pos}
		var err error
		if setting.Value, err = inEthtoolsWords(row.flag, setting); err != nil {
			s.fail(o, err)
		} else {
			s.addToCall(row.flag, setting)
		}
		return true
	}
	return false
}

// inEthtoolsWords checks a value as far as no driver has a say, and spells out those that ethtool does not take as they are written.
func inEthtoolsWords(flag string, setting model.Option) (string, error) {
	name, text := setting.Name, setting.Value
	switch words := strings.Fields(text); {
	case !madeOf(name+text, " _.:-/"):
		return "", fmt.Errorf("%s is not for ethtool, which takes only plain words and numbers", value.Quote(text))
	case flag == "-s" && name == "autoneg" && (strings.HasPrefix(text, "0x") || strings.Contains(text, "/")):
		return "on advertise " + text, nil
	case flag == "-K" || flag == "-A" || name == "autoneg" || strings.HasPrefix(name, "adaptive-"):
		on, err := value.Bool(text)
		return map[bool]string{true: "on", false: "off"}[on], err
	case flag == "-G" && text == "max":
		// The maximums come first in what ethtool prints.
		return `"$(ethtool -g "$IFACE" | grep -i -m1 '^` + strings.ReplaceAll(name, "-", " ") + `:' | tr -dc 0-9)"`, nil
	case name == "speed" || name == "lanes" || flag == "-G" && (name == "rx" || name == "tx"):
		_, err := value.Int[uint32](text, 1, math.MaxUint32)
		return text, err
	case name == "duplex":
		_, err := value.Choice(text, "full", "half")
		return strings.ToLower(text), err
	case name == "wol" && len(words) == 2:
		return words[0] + " sopass " + words[1], nil
	}
	return text, nil
}

func (s *section) addToCall(flag string, setting model.Option) {
	i := slices.IndexFunc(s.ethtool, func(c ethtoolCall) bool { return c.flag == flag })
	if i < 0 {
		i, s.ethtool = len(s.ethtool), append(s.ethtool, ethtoolCall{flag: flag, pos: setting.Pos})
	}
	others := slices.DeleteFunc(s.ethtool[i].settings, func(o model.Option) bool { return o.Name == setting.Name })
	s.ethtool[i].settings = append(others, setting)
}

// ethtoolCommands returns one for each of ethtool's flags.
func (s *section) ethtoolCommands() (commands []model.Command) {
	for _, call := range s.ethtool {
		if call.flag == "-s" {
			call.settings = s.settleSpeed(call.settings)
		}
		text := "ethtool " + call.flag + ` "$IFACE"`
		for _, o := range call.settings {
			text += " " + o.Name + " " + o.Value
		}
		commands = append(commands, model.Command{Phase: model.PreUp, Text: text, Pos: call.pos})
	}
	return commands
}

// settleSpeed follows ifupdown2, whose link-autoneg wins over a speed.
func (s *section) settleSpeed(settings model.Options) model.Options {
	if autoneg, _ := settings.Last("autoneg"); autoneg.Value != "on" || !s.options.Has("link-autoneg") {
		return settings
	}
	return slices.DeleteFunc(settings, func(o model.Option) bool {
		fixed := o.Name == "speed" || o.Name == "duplex"
		if fixed {
			s.warn(&o.Pos, "the %s has no effect beside link-autoneg on", o.Name)
		}
		return fixed
	})
}

// usesEthtool reports whether a command is one of ethtoolCommands, or does as little: it makes no link.
func usesEthtool(c model.Command) bool {
	return strings.HasPrefix(c.Text, "ethtool -") && !strings.ContainsAny(c.Text, ";&") && !strings.Contains(c.Text, "||")
}
