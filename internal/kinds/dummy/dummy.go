// Package dummy is the link kind that only holds addresses.
package dummy

import (
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// Kind reads and builds dummy links.
var Kind dummyKind

var _ kind.Ifupdown = Kind

const kindName = "dummy"

type dummyKind struct{}

func (dummyKind) Schema() kind.Schema   { return kind.Schema{Name: kindName} }
func (dummyKind) Dialect() kind.Dialect { return kind.Dialect{} }

func (dummyKind) Recognise(name string, options model.Options) (kind.Shape, bool) {
	return kind.Shape{}, kind.Uses(options, kindName) || name == kind.MulticastDummy
}

func (dummyKind) Resolve(*model.Link, kind.Neighbours) (kind.Spec, []model.Problem) {
	return spec{}, nil
}

type spec struct{}

var _ kind.Rehearsed = spec{}

func (spec) Summary() []kind.Fact           { return nil }
func (spec) Traits() kind.Traits            { return kind.Traits{Loopback: true} }
func (spec) Create(int) kernel.Create       { return kernel.Create{Kind: kindName} }
func (spec) Fits(kind.View, int) bool       { return true }
func (spec) Tune(kind.View) []kind.Step     { return nil }
func (spec) Carries(kind.View) kind.Verdict { return kind.Verdict{} }
func (spec) FarEnd(int) kind.FarEnd         { return kind.FarEnd{} }

func (spec) Driver() kind.Driver {
	return kind.Driver{Feature: "a dummy link", Module: kindName, Stray: "dummy0", Quiet: "numdummies=0"}
}
