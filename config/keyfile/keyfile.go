// Package keyfile reads NetworkManager's connection profiles. docs/keyfiles.md is its reference.
package keyfile

import (
	"path"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// Dirs are NetworkManager's folders. Of two files with one UUID, that in the earlier folder counts.
var Dirs = []string{
	"/run/NetworkManager/system-connections",
	adminDir,
	"/usr/lib/NetworkManager/system-connections",
}

const adminDir = "/etc/NetworkManager/system-connections"

// reader holds one run of Parse.
type reader struct {
	files   input.Folders
	host    input.Host
	schemas map[string]kind.Schema
	config  *model.Config
	// room is how many more bytes may be read.
	room int
	// counts has the number of problems of each severity.
	counts [2]int
	// asked holds, by group, the keys that the reader has looked for. It suggests them for a misspelt one.
	asked map[string][]string

	// profiles are in file order. byUUID has each that states one, and byName the first that makes a link of that name.
	profiles       []*profile
	byUUID, byName map[string]*profile
	// placed holds the profiles that have a link in the plan, by its key.
	placed map[string]*profile
}

// profile is one file.
type profile struct {
	*reader
	path     string
	groups   []*group
	byHeader map[string]*group
	problems []model.Problem

	link *model.Link
	uuid string
	// typ is the connection's type, under its short name.
	typ      string
	priority int64
	// name is the link's exact name, if the file gives one.
	name string
	// listed holds the names and patterns of a profile that takes all NICs that fit one.
	listed []string
	// idle is set when the profile takes no device, and so has no link.
	idle bool
	// startsMembers is autoconnect-slaves.
	startsMembers bool
	// master is nil unless the profile is a member of a link that another profile makes.
	master *profile
	// masterRef and parentRef are the lines that name those links.
	masterRef, parentRef model.Option
	families             [2]family
	// peerRoutes asks for routes to a WireGuard link's allowed IPs, and autoDefault for a table of its own for a default route.
	peerRoutes, autoDefault bool
}

// Parse reads the profiles in the folders, or in Dirs if there are none. Every fault is among the
// result's Problems, and the rest of it holds.
func Parse(files input.Folders, dirs []string, host input.Host, kinds []kind.Kind) *model.Config {
	r := newReader(files, host, kinds)
	r.read(dirs)
	return r.config
}

func newReader(files input.Folders, host input.Host, kinds []kind.Kind) *reader {
	r := &reader{
		files: files, host: host, schemas: map[string]kind.Schema{}, config: &model.Config{}, room: input.MaxText,
		asked: map[string][]string{}, byUUID: map[string]*profile{}, byName: map[string]*profile{}, placed: map[string]*profile{},
	}
	for _, k := range kinds {
		schema := k.Schema()
		r.schemas[schema.Name] = schema
	}
	return r
}

func (r *reader) read(dirs []string) {
	r.load(dirs)
	for _, p := range r.profiles {
		p.identify()
	}
	for _, p := range r.profiles {
		p.configure()
	}
	chosen := r.choose()
	r.startMasters(chosen)
	for _, p := range chosen {
		p.joinMaster()
		p.standOnParent()
	}
	giveMetrics(chosen)
	for _, p := range chosen {
		p.routePeers()
	}
	r.rankServers(chosen)
	for _, p := range r.profiles {
		p.handInProblems()
	}
}

// configure reads what the profile asks of its link. It may look at the other profiles' names and types.
func (p *profile) configure() {
	if p.link.Broken {
		return
	}
	if p.readMaster(); p.link.Broken {
		p.readMatch()
		return
	}
	p.readEthernet()
	p.readKind()
	p.readPort()
	p.readMatch()
	p.readIP()
	if p.link.Kind == wireGuard {
		p.readPeerRouting(p.group(wireGuard))
	}
	if !p.link.Broken {
		p.checkLeftovers()
	}
}

// handInProblems waits for the link's key. The faults of a profile that lost to another harm no link.
func (p *profile) handInProblems() {
	key := p.link.Name
	if winner := p.placed[key]; key == "" || winner != nil && winner != p {
		key = path.Base(p.path)
	}
	for _, problem := range p.problems {
		problem.Link = key
		p.config.Problems = append(p.config.Problems, problem)
	}
}
