package model

import (
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/slices"
)

// InTable returns the link as it is in the VRF with that table, or with TableMain in none.
// The kernel itself puts the routes from IPv6 routers there.
func (l *Link) InTable(table uint32) *Link {
	if l.Table == table {
		return l
	}
	moved := *l
	moved.Table, moved.Routes = table, slices.Clone(l.Routes)
	for i, r := range l.Routes {
		if r.Table == l.Table && !r.InMain {
			moved.Routes[i].Table = table
		}
	}
	moved.LeaseRoutes = slices.Clone(l.LeaseRoutes)
	for i, r := range l.LeaseRoutes {
		if r.Table == l.Table && !r.InMain {
			moved.LeaseRoutes[i].Table = table
		}
	}
	if l.DHCP4 && l.Leases[IPv4].Table == l.Table {
		moved.Leases[IPv4].Table = table
	}
	return &moved
}

// NamedTables returns the tables, other than its own, in which the link puts routes.
func (l *Link) NamedTables() []uint32 {
	tables := []uint32{l.Leases[IPv4].Table, l.Leases[IPv6].Table}
	for _, r := range slices.Concat(l.Routes, l.LeaseRoutes) {
		tables = append(tables, r.Table)
	}
	return slices.DeleteFunc(tables, func(table uint32) bool { return table == l.Table })
}

// TablesOfCommands returns the tables that the link's route commands name by number.
func (l *Link) TablesOfCommands() (tables []uint32) {
	for _, s := range l.Ifupdown.Stanzas {
		for _, c := range s.Commands {
			words := strings.Fields(c.Text)
			if i := slices.Index(words, "table"); i >= 0 && i+1 < len(words) && slices.Contains(words, "route") {
				number, _ := strconv.ParseUint(words[i+1], 10, 32) // A name gives the main table.
				tables = append(tables, uint32(number))
			}
		}
	}
	return tables
}
