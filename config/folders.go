package config

import (
	"fmt"
	"strings"

	"github.com/netup/netup/config/cmdline"
	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/keyfile"
	"github.com/netup/netup/config/networkd"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// switchPrefix begins the path of each Switch.
const switchPrefix = "/etc/netup/use-"

// Switch returns the path of the file whose presence turns on the keyfiles or networkd's files, in their standard folders.
func Switch(source model.Source) string { return switchPrefix + source.String() }

// format is a source that is made of folders.
type format struct {
	source model.Source
	parse  func(files input.Folders, dirs []string, host input.Host, kinds []kind.Kind) *model.Config
	// dirs are the standard folders.
	dirs []string
	wins string
}

// formats are in order of rank.
var formats = []format{
	{model.Keyfiles, keyfile.Parse, keyfile.Dirs, "keyfiles win over networkd's files"},
	{model.Networkd, networkd.Parse, networkd.Dirs, ""},
}

// choice is a source that was asked for, whatever the switches say. With no Dirs it has its standard places.
type choice struct {
	Source model.Source `json:"source"`
	Dirs   []raw        `json:"dirs,omitempty"`
}

// chosen returns the sources to read beside the interfaces file. The switches count only where no other place is named.
func (s *Sources) chosen(files records) []choice {
	if len(s.choices) > 0 || s.path != DefaultFile {
		return s.choices
	}
	var on []choice
	paths := files.list(switchPrefix + "*")
	for _, f := range formats {
		if slices.Contains(paths, raw(Switch(f.source))) {
			files.get(Switch(f.source), f.source, input.MaxText) // so that it counts as one of the files
			on = append(on, choice{Source: f.source})
		}
	}
	return on
}

// Used returns the kinds of files that were read, in order of rank.
func (s *Sources) Used() (used []model.Source) {
	for i := range s.files {
		if f := &s.files[i]; !slices.Contains(used, f.Source) && (f.isFolder() || s.isMainFile(f)) {
			used = append(used, f.Source)
		}
	}
	return used
}

// folderLayers reads each chosen format.
func (s *Sources) folderLayers(files records, all []kind.Kind) (layers []*model.Layer) {
	chosen := s.chosen(files)
	for _, f := range formats {
		for _, c := range chosen {
			if c.Source == f.source {
				layers = append(layers, &model.Layer{Config: s.readFolders(files, f, texts(c.Dirs), all), Rank: -int(f.source), Wins: f.wins})
			}
		}
	}
	return layers
}

func (s *Sources) readFolders(files records, f format, named []string, all []kind.Kind) *model.Config {
	dirs := f.dirs
	if named != nil {
		dirs = named
	}
	// To the reader, a folder that cannot be listed looks empty.
	var faults []model.Problem
	for _, dir := range dirs {
		if probe := files.get(strings.TrimSuffix(dir, "/")+"/", f.source, 0); probe.Fault != "" && (named != nil || !probe.Absent) {
			faults = append(faults, model.Problem{Pos: model.Pos{File: dir}, Text: fmt.Sprintf("cannot read the folder: %s", probe.Fault)})
		}
	}
	facts := files.host()
	host := input.Host{
		MachineID: facts.MachineID, Name: string(facts.Name), Virtualization: files.virtualization,
		Arguments: cmdline.Words(s.cmdline), Initramfs: s.initramfs,
	}
	c := f.parse(view{files, f.source}, named, host, all)
	c.Problems = append(faults, c.Problems...)
	settleMatches(c, f.source)
	return c
}

// settleMatches notes the source of each link, and turns the Unmanaged ones into a condition of all that follow them.
func settleMatches(c *model.Config, source model.Source) {
	links := c.Links[:0]
	for _, l := range c.Links {
		if l.Select == model.Unmanaged {
			c.Unmanaged = append(c.Unmanaged, l.Match)
			continue
		}
		l.Source, links = source, append(links, l)
		if l.Kind != "" || l.Name == model.Loopback {
			continue
		}
		if l.Select == model.ByName {
			takeTurn(l)
		}
		keepOff(l, c.Unmanaged)
		// Nobody has said how many NICs fit a pattern, or that any does.
		if (l.Select == model.FirstFit || l.Select == model.ByPattern) && l.Need == model.NeedByRule {
			l.Need = model.NeedOptional
		}
	}
	c.Links = links
}

// keepOff keeps a link from the devices that fit one of the matches.
func keepOff(l *model.Link, unmanaged []model.Match) {
	if len(unmanaged) > 0 {
		l.Match.Conditions = append(slices.Clip(l.Match.Conditions), model.Condition{Unless: unmanaged})
	}
}

// yieldToMatches has the arguments' NICs tried after the files' matches, since only the NIC itself shows
// whether both mean the same one. Where the arguments win, only those yield that have no address and no master.
func yieldToMatches(args *model.Config, argsWin bool) {
	members := map[string]bool{}
	for _, l := range args.Links {
		for _, name := range l.Members {
			members[name] = true
		}
	}
	for _, l := range args.Links {
		if !argsWin || !l.Addressed() && !members[l.Name] {
			takeTurn(l)
		}
	}
}

// takeTurn gives a device that is picked by a plain name or MAC the same as a condition. The matches before it then come first.
func takeTurn(l *model.Link) {
	switch {
	case l.Kind != "" || l.Name == model.Loopback || len(l.Match.Conditions) > 0:
	case l.Select == model.ByName:
		l.Match.Conditions = []model.Condition{{Trait: model.AnyName, Patterns: []string{input.Literal(l.Name)}}}
	case l.Select == model.ByMAC:
		l.Match = model.Match{Conditions: []model.Condition{{Trait: model.PermanentMAC, Patterns: []string{l.Name}}}}
	}
}
