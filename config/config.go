// Package config finds netup's sources, which are the interfaces file, NetworkManager's keyfiles,
// networkd's files and the kernel arguments, and turns them into one checked plan.
package config

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/netup/netup/config/cmdline"
	"github.com/netup/netup/config/keyfile"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/kinds"
)

// DefaultFile is the interfaces file that is read unless another is named. It may be absent.
const DefaultFile = "/etc/network/interfaces"

// Options say where the sources are.
type Options struct {
	// File is the interfaces file. Empty is DefaultFile, or none beside Keyfiles or Networkd.
	File string
	// Keyfiles and Networkd name folders. With any of them, or another File, no Switch counts.
	Keyfiles, Networkd []string
	// Standard, unless nil, are the only files to read, each kind from its standard places.
	Standard []model.Source
	// Cmdline replaces the system's kernel arguments, unless nil.
	Cmdline *string
	// Initramfs lets the kernel arguments win over the file, for a link that both configure.
	Initramfs bool
	// Replay, unless nil, stands for all the sources: Load reads nothing, and returns its Rehearsal.
	Replay *Sources `json:"-"`
}

// Path returns that of the interfaces file.
func (o *Options) Path() string {
	if o.choices() != nil && !slices.Contains(o.Standard, model.Interfaces) {
		return cmp.Or(o.File, os.DevNull)
	}
	return cmp.Or(o.File, DefaultFile)
}

func (o *Options) choices() (all []choice) {
	for source, dirs := range [...][]string{model.Interfaces: nil, model.Keyfiles: o.Keyfiles, model.Networkd: o.Networkd} {
		c := choice{Source: model.Source(source)}
		for _, dir := range dirs {
			c.Dirs = append(c.Dirs, raw(filepath.Clean(dir)))
		}
		if c.Dirs != nil || slices.Contains(o.Standard, c.Source) {
			all = append(all, c)
		}
	}
	return all
}

// InInitramfs reports whether this process runs in an initramfs.
func InInitramfs() bool {
	_, err := os.Stat("/etc/initrd-release")
	return err == nil || os.Getenv("NETUP_INITRAMFS") == "1"
}

// Load reads the sources. Every fault is among the plan's Problems, and the rest of the plan holds.
func Load(o Options) (*kind.Plan, *Sources) {
	if o.Replay != nil {
		return o.Replay.Rehearsal(), o.Replay
	}
	s := &Sources{path: o.Path(), choices: o.choices(), initramfs: o.Initramfs}
	if o.Cmdline != nil {
		s.cmdline = *o.Cmdline
	} else {
		s.cmdline, s.cmdlineProblems = cmdline.Read()
	}
	readIBFT := func() cmdline.IBFT {
		s.ibft = cmdline.ReadIBFT()
		return s.ibft
	}
	return s.plan(newRecorder(s), readIBFT), s
}

// Plan returns the plan that Load returned, and reads nothing but the keys that no stored copy has.
func (s *Sources) Plan() *kind.Plan {
	return s.plan(newSnapshot(s), func() cmdline.IBFT { return s.ibft })
}

// Rehearsal is Plan with stand-ins for the keys. It leaves out those links' warnings, since it misses their real keys on purpose.
func (s *Sources) Rehearsal() *kind.Plan {
	plan := s.Plan()
	for name, spec := range plan.Specs {
		if keyed, ok := spec.(kind.Keyed); ok {
			plan.Specs[name] = keyed.StandIn()
			plan.Problems = slices.DeleteFunc(plan.Problems, func(p model.Problem) bool { return p.Link == name && p.Severity == model.Warning })
		}
	}
	return plan
}

func (s *Sources) plan(files records, ibft func() cmdline.IBFT) *kind.Plan {
	all := kinds.All()
	g := newGraph(merge(s.layers(files, ibft, all)), all)
	started := startedAtBoot(g.Config)
	g.keepOneMaster(started)
	g.matchPeers()
	specs := g.resolveKinds()
	g.cutCycles()
	g.keepOneHolder(specs, started)
	g.settleVRFs()
	g.reportClashes(specs)
	for _, link := range g.Links {
		if link.Broken {
			delete(specs, link.Name)
		}
	}
	plan := (&kind.Plan{Config: g.Config, Specs: specs}).WithTables(nil)
	g.Config = plan.Config
	g.warnOfSharedAddresses()
	g.warnOfUnusedLeaseOptions()
	g.settleRefusals()
	addDefaults(g.Config)
	for _, link := range g.Links {
		if link.Select == model.EveryNIC && link.Source >= model.Arguments {
			keepOff(link, g.Unmanaged)
		}
	}
	for _, link := range g.Links {
		link.CheckInterval = cmp.Or(link.CheckInterval, g.CheckInterval)
	}
	g.Problems = inReadingOrder(g.Problems, s.Files())
	s.markPrivate(g.Config)
	return plan
}

// layers reads each source, and ranks it.
func (s *Sources) layers(files records, ibft func() cmdline.IBFT, all []kind.Kind) []*model.Layer {
	const argsWhenBooted, fileRank, argsInInitramfs = 1, 2, 3
	file := &model.Layer{Config: s.parse(files), Rank: fileRank, Wins: "the file wins on a booted system"}
	args := &model.Layer{Config: cmdline.Parse(s.cmdline, ibft, all), Rank: argsWhenBooted, Wins: "the kernel arguments win in the initramfs"}
	args.Problems = slices.Concat(s.cmdlineProblems, args.Problems)
	if s.initramfs {
		args.Rank = argsInInitramfs
	}
	if s.initramfs && slices.ContainsFunc(file.Links, copiedForThisBoot) {
		args.Links, args.BootDevice, args.DNS, args.Awaited = nil, "", model.DNS{}, ""
	}
	for _, l := range args.Links {
		l.Source = model.Arguments
	}
	if slices.ContainsFunc(file.Links, func(l *model.Link) bool { return len(l.Match.Conditions) > 0 }) {
		yieldToMatches(args.Config, s.initramfs)
	}
	return []*model.Layer{file, args}
}

// copiedForThisBoot reports whether a link is from a keyfile that an installer has left for this boot.
// As under NetworkManager, such files take the place of the links that the arguments ask for.
func copiedForThisBoot(l *model.Link) bool {
	return l.Source == model.Keyfiles && !l.Broken && filepath.Dir(l.Pos.File) == keyfile.Dirs[0]
}

// addDefaults adds lo, and the search on every NIC where nothing else could bring the machine up.
func addDefaults(c *model.Config) {
	i := slices.IndexFunc(c.Links, isLoopback)
	if i < 0 {
		c.Links, i = slices.Insert(c.Links, 0, &model.Link{Name: model.Loopback, Source: model.Default}), 0
	}
	lo := c.Links[i]
	lo.Start = model.Auto
	if !slices.Contains(lo.Ifupdown.Classes, "auto") {
		lo.Ifupdown.Classes = append(lo.Ifupdown.Classes, "auto")
	}

	hasEveryNIC := slices.ContainsFunc(c.Links, func(l *model.Link) bool { return l.Name == model.EveryNICName })
	switch {
	case c.Awaited != "" || hasEveryNIC || len(c.Links) > 1 && (len(c.Errors()) == 0 || couldComeUp(c)):
	case slices.ContainsFunc(c.Unmanaged, takesAnyName):
		c.Problems = append(c.Problems, model.Problem{Severity: model.Warning, Pos: model.Pos{File: model.Networkd.String()},
			Text: "every NIC is unmanaged, so netup brings none up; put a file for the uplink before the one with Unmanaged=yes"})
	default:
		c.Links = append(c.Links, &model.Link{
			Name: model.EveryNICName, Select: model.EveryNIC, Start: model.Auto, Source: model.Default,
			DHCP4: true, IPv6: model.IPv6Auto, EitherFamily: true,
		})
	}
}

func takesAnyName(m model.Match) bool {
	return len(m.Conditions) == 1 && m.Conditions[0].Trait == model.AnyName && !m.Conditions[0].Not && slices.Contains(m.Conditions[0].Patterns, "*")
}

func isLoopback(l *model.Link) bool { return l.Name == model.Loopback }

// couldComeUp reports whether a sound link that something starts has an address, or a command that may give it one.
func couldComeUp(c *model.Config) bool {
	started := startedAtBoot(c)
	return slices.ContainsFunc(c.Links, func(l *model.Link) bool {
		return started[l.Name] && !l.Broken && !isLoopback(l) && (l.Addressed() || l.HasCommands())
	})
}

// inReadingOrder sorts problems by file and line, with those of the kernel arguments last, and drops repeats.
func inReadingOrder(problems []model.Problem, files []string) []model.Problem {
	if len(problems) < 2 {
		return problems
	}
	rank := map[string]int{}
	for i, path := range files {
		rank[path] = i - len(files)
	}
	list.Sort(problems, func(a, b model.Problem) int {
		return cmp.Or(cmp.Compare(rank[a.Pos.File], rank[b.Pos.File]), cmp.Compare(a.Pos.Line, b.Pos.Line))
	})
	type key struct {
		pos        model.Pos
		link, text string
	}
	return list.UniqueBy(problems, func(p model.Problem) key { return key{p.Pos, p.Link, p.Text} })
}
