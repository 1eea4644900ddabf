// Package networkd reads the .network and .netdev files of systemd-networkd, which netplan and
// cloud-init write too. docs/networkd.md is its reference.
package networkd

import (
	"fmt"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// The limits beside those of package input. Each bounds the time or the memory that the files can cost.
const (
	maxWords = 1 << 20 // in all files together
	// maxWork counts each comparison of a link with a condition, and each word for each link that takes it.
	maxWork = 1 << 22
)

// Dirs are the folders that networkd reads. Of files with the same name, that in the earlier folder wins.
var Dirs = []string{"/etc/systemd/network", "/run/systemd/network", "/usr/local/lib/systemd/network", vendorDir}

const vendorDir = "/usr/lib/systemd/network"

// Parse reads the files in dirs or, if that is nil, those in Dirs and networkd.conf. Faults are among the result's
// Problems. The result may have cycles, and the kinds have not weighed their settings.
func Parse(files input.Folders, dirs []string, host input.Host, kinds []kind.Kind) *model.Config {
	r := &reader{files: files, host: host, config: &model.Config{}, netdevs: map[string]*netdev{}, keys: map[string]int{}, said: map[string]int{}}
	for _, k := range kinds {
		r.schemas = append(r.schemas, k.Schema())
	}
	r.global = &unit{}
	if dirs == nil {
		dirs, r.global = Dirs, r.readGlobal()
	}
	r.readTableNames()
	for _, u := range r.readUnits(dirs, ".netdev") {
		r.declare(u)
	}
	r.assign(r.readUnits(dirs, ".network"))
	r.dropUnattached()
	r.settleRules()
	r.settleLeases()
	return r.config
}

// reader holds one Parse.
type reader struct {
	files   input.Folders
	host    input.Host
	schemas []kind.Schema
	config  *model.Config

	// global is networkd.conf, and tables the names that it gives.
	global *unit
	tables map[string]int

	// made has the netdevs in the order of their files.
	made    []*netdev
	netdevs map[string]*netdev
	// keys counts the devices that go by each name, MAC or pattern.
	keys  map[string]int
	rules []placedRule
	// listeners are the links that have nothing but the router advertisements, which every link accepts unasked.
	listeners []*model.Link

	text, words, units, work int
	// said has the index of each problem, so that a line which many links share is reported once.
	said   map[string]int
	counts [2]int
}

// report lists a problem, or adds the link to one that is listed. It returns that, or nil past the limit.
func (r *reader) report(severity model.Severity, pos *model.Pos, link, format string, args ...any) *model.Problem {
	if r.counts[severity] >= input.MaxProblems {
		return nil
	}
	text := fmt.Sprintf(format, args...)
	remark := pos.String() + text
	i, listed := r.said[remark]
	if !listed {
		i = len(r.config.Problems)
		r.said[remark] = i
		if r.counts[severity]++; r.counts[severity] == input.MaxProblems {
			text += fmt.Sprintf(" (this is %s number %d; no more are listed)", severity, input.MaxProblems)
		}
		r.config.Problems = append(r.config.Problems, model.Problem{Severity: severity, Pos: *pos, Link: link, Text: text})
	}
	p := &r.config.Problems[i]
	if n := len(p.OtherLinks); severity == model.Error && link != p.Link && (n == 0 || p.OtherLinks[n-1] != link) {
		p.OtherLinks = append(p.OtherLinks, link)
	}
	return p
}

// afford charges for work, and reports whether it is within the limit.
func (r *reader) afford(u *unit, work int) bool {
	if r.work > maxWork {
		return false
	}
	if r.work += work; r.work > maxWork {
		r.report(model.Error, &model.Pos{File: u.path}, "", "the files take more than %d steps to match and apply; use fewer patterns. None is applied from here on", maxWork)
	}
	return r.work <= maxWork
}

func (r *reader) schema(kindName string) *kind.Schema {
	for i := range r.schemas {
		if r.schemas[i].Name == kindName {
			return &r.schemas[i]
		}
	}
	return nil
}
