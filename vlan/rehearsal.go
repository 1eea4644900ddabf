package vlan

import "github.com/netup/netup/internal/core/kind"

var _ kind.Rehearsed = (*spec)(nil)

func (*spec) Driver() kind.Driver { return kind.Driver{Feature: "a VLAN", Module: "8021q"} }

// FarEnd has the same tag.
func (s *spec) FarEnd(parent int) kind.FarEnd { return kind.FarEnd{Create: s.Create(parent)} }
