// Package vrf is the link kind that gives its members a routing table of their own.
package vrf

import (
	"fmt"
	"math"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// Kind reads and builds VRFs.
var Kind vrfKind

var _ kind.Ifupdown = Kind

const kindName = "vrf"

var (
	table = setting.Row("table", "vrf-table", unix.IFLA_VRF_TABLE, setting.Type{Parse: parseTable}, "")
	// defaultRoute is from early versions of ifupdown2, which gave each VRF an unreachable default route.
	defaultRoute = setting.Row("default_route", "vrf-default-route", 0, setting.Bool[uint8](), "no")
	options      = []*setting.Option{table, defaultRoute}

	masterOptions = []string{"vrf", "vrf-member"}
)

// parseTable gives zero for "auto".
func parseTable(s string) (string, error) {
	if s == "auto" {
		return kernel.Number(uint32(0)), nil
	}
	n, err := value.Int[uint32](s, 1, math.MaxUint32)
	switch {
	case err != nil:
		err = fmt.Errorf(`%w, nor "auto"`, err)
	case n == unix.RT_TABLE_MAIN || n == unix.RT_TABLE_LOCAL:
		err = fmt.Errorf("%d is one of the machine's own tables; choose another", n)
	}
	return kernel.Number(n), err
}

type vrfKind struct{}

func (vrfKind) Schema() kind.Schema {
	return kind.Schema{Name: kindName, Keys: setting.Keys(kindName, options), Routes: true}
}

func (vrfKind) Dialect() kind.Dialect {
	return kind.Dialect{Spellings: setting.Spellings(kindName, options), MasterOptions: masterOptions}
}

// Recognise knows that ifupdown-ng's "use vrf" is for members too.
func (vrfKind) Recognise(_ string, lines model.Options) (kind.Shape, bool) {
	return kind.Shape{}, lines.Has(table.Spellings[0]) || kind.Uses(lines, kindName) && !slices.ContainsFunc(masterOptions, lines.Has)
}

func (vrfKind) Resolve(link *model.Link, around kind.Neighbours) (kind.Spec, []model.Problem) {
	r, values := &setting.Reader{Kind: kindName, Link: link}, setting.Values{}
	var sound bool
	// A pre-up command may make the VRF, with a number that netup cannot know.
	if sound = r.Given(table, link) == nil && !link.HasCommand(model.PreUp); sound {
		r.Warnf(&model.Option{Name: table.Spellings[0]}, `%s has none, so "auto" is used`, value.Quote(link.Name))
	} else {
		sound = r.Require(&values, table)
	}
	if r.Read(&values, defaultRoute, link); values.Get(defaultRoute).Uint() != 0 {
		r.Drop(&values, defaultRoute, `any more; write "route unreachable default metric 4278198272"`)
	}
	for _, member := range around.Members {
		if member.Kind == kindName {
			r.Errorf(&model.Option{Name: masterOptions[0], Pos: member.Pos}, "%s is a VRF itself, and cannot be in another", member.Name)
			sound = false
		}
	}
	if !sound {
		return nil, r.Problems
	}
	number := uint32(values.Get(table).Uint())
	return spec{table: number, auto: number == 0}, r.Problems
}

type spec struct {
	table uint32
	auto  bool
}

var (
	_ kind.VRF       = spec{}
	_ kind.Exclusive = spec{}
)

func (s spec) AnyTable() bool                  { return s.auto }
func (s spec) WithTable(table uint32) kind.VRF { return spec{table, s.auto} }

func (s spec) Summary() []kind.Fact { return []kind.Fact{{Name: "table", Value: kind.Number(s.table)}} }

func (s spec) Traits() kind.Traits { return kind.Traits{Loopback: true, Table: s.table} }

func (s spec) Claim(string) string {
	if s.auto {
		return ""
	}
	return fmt.Sprint("the table ", s.table)
}

func (s spec) Create(int) kernel.Create {
	return kernel.Create{Kind: kindName, Data: kernel.Attrs("").With(table.Attr, kernel.Number(s.table))}
}

func (s spec) Fits(v kind.View, _ int) bool { return v.Self.Table == s.table }
func (spec) Tune(kind.View) []kind.Step     { return nil }
func (spec) Carries(kind.View) kind.Verdict { return kind.Verdict{} }
func (spec) Passes(*kernel.Link) bool       { return false }

func (spec) Join(v kind.View, member kind.Port) []kind.Step {
	if member.Master == v.Self.Index {
		return nil
	}
	return []kind.Step{setting.Step(kernel.SetMaster{Index: member.Index, Master: v.Self.Index})}
}
