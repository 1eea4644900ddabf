package config

import (
	"fmt"
	"slices"
	"testing"

	"github.com/netup/netup/config/cmdline"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/kinds"
)

// layersOf writes each layer as kernel arguments, the shortest of the formats.
func layersOf(texts [3]string, ranks [3]int) (layers []*model.Layer) {
	for i, text := range texts {
		layers = append(layers, &model.Layer{Config: cmdline.Parse(text, nil, kinds.All()), Rank: ranks[i], Wins: fmt.Sprint("rank ", ranks[i], " wins")})
	}
	return layers
}

func TestThreeLayers(t *testing.T) {
	static := func(link string, host int) string { return fmt.Sprintf("ip=10.0.0.%d:::8::%s:none", host, link) }
	for _, c := range []struct {
		name string
		// The texts are those of the ranks 1, 2 and 3.
		texts [3]string
		want  []string
		notes int
	}{
		{"each has its own link", [3]string{"ip=x:dhcp", static("y", 2), static("z", 3)}, []string{"x=dhcp", "y=10.0.0.2/8", "z=10.0.0.3/8"}, 0},
		{"all address one link", [3]string{static("x", 1), static("x", 2), static("x", 3)}, []string{"x=10.0.0.3/8"}, 2},
		{"a mention wins nothing", [3]string{static("x", 1), static("x", 2), "ip=x:off"}, []string{"x=10.0.0.2/8"}, 1},
		{"the highest that builds it does", [3]string{"bond=b:x", "bond=b:y", static("b", 3)}, []string{"b(y)=10.0.0.3/8", "x", "y"}, 2},
		{"three masters", [3]string{"bond=a:x", "bond=b:x", "bond=c:x"}, []string{"a()=dhcp", "b()=dhcp", "c(x)=dhcp", "x"}, 2},
		{"a master between two addresses", [3]string{static("x", 1), "bond=b:x,y", static("y", 3)}, []string{"b(x)=dhcp", "x", "y=10.0.0.3/8"}, 2},
		{"addresses between two masters", [3]string{"bond=a:x", static("x", 2), "bridge=c:x"}, []string{"a()=dhcp", "c(x)=dhcp", "x"}, 2},
		{"a master that loses takes no address", [3]string{static("x", 1), "bond=b:x", "ip=x:dhcp"}, []string{"b()=dhcp", "x=dhcp"}, 2},
	} {
		for _, order := range [][3]int{{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}} {
			merged := merge(layersOf([3]string{c.texts[order[0]-1], c.texts[order[1]-1], c.texts[order[2]-1]}, order))
			var got []string
			for _, l := range merged.Links {
				got = append(got, outline(&kind.Plan{Config: &model.Config{Links: []*model.Link{l}}}))
			}
			if slices.Sort(got); !slices.Equal(got, c.want) || len(merged.Problems) != c.notes {
				t.Errorf("%s, in the order %v: got %q with %q, want %q with %d notes", c.name, order, got, merged.Problems, c.want, c.notes)
			}
		}
	}
}

func TestWhatBelongsToNoLinkGoesByRank(t *testing.T) {
	merged := merge(layersOf([3]string{
		"nameserver=192.0.2.2 ip=::::two:x:dhcp", "nameserver=192.0.2.3 rd.neednet", "nameserver=192.0.2.1 ip=::::one:y:dhcp rd.peerdns=0",
	}, [3]int{2, 3, 1}))
	got := fmt.Sprintln(merged.DNS.Servers, merged.Hostname, merged.Boot.NeedNet, merged.IgnorePeerDNS)
	if want := "[192.0.2.3 192.0.2.2 192.0.2.1] two true true\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
