package bridge

import (
	"slices"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
)

func TestStatedTable(t *testing.T) {
	list, err := parseTable("1/pvid/untagged 20-29 25/untagged 5/pvid")
	want := []kernel.VLANRange{
		{First: 1, Last: 1, Untagged: true}, {First: 5, Last: 5, PVID: true},
		{First: 20, Last: 24}, {First: 25, Last: 25, Untagged: true}, {First: 26, Last: 29},
	}
	if got := tableOf(list).ranges(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, bad := range []string{"0", "/pvid", "5-9/pvid", "5/native", "9-5"} {
		if _, err := parseTable(bad); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}
