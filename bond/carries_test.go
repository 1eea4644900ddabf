package bond

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
)

func lacpMember(aggregator, actor, partner uint16) *kernel.Link {
	return member(0, unix.IFLA_BOND_SLAVE_AD_AGGREGATOR_ID, aggregator,
		unix.IFLA_BOND_SLAVE_AD_ACTOR_OPER_PORT_STATE, actor, unix.IFLA_BOND_SLAVE_AD_PARTNER_OPER_PORT_STATE, partner)
}

// aggregating is bondWith for a bond whose active aggregator is 1.
func aggregating(text string, members ...*kernel.Link) kind.View {
	v := bondWith(text, members...)
	info := kernel.Attrs("").With(unix.IFLA_BOND_AD_INFO_AGGREGATOR, kernel.Number(uint16(1)))
	v.Self.Data = v.Self.Data.With(unix.IFLA_BOND_AD_INFO, string(info))
	return v
}

func lacpVerdict(members ...*kernel.Link) kind.Verdict {
	return specOf("bond-mode 4").Carries(aggregating("bond-mode 4|bond-miimon 100", members...))
}

// The states are those that a port goes through on Linux 6.1. Only the last of each run is settled.
func TestNegotiation(t *testing.T) {
	for note, run := range map[string][][2]uint16{
		"":                {{0, 0}, {69, 0}, {197, 2}, {5, 197}, {13, 197}, {13, 13}, {13, 61}, {61, 13}, {61, 61}},
		"no LACP partner": {{69, 0}, {197, 2}, {205, 2}, {77, 0}},
	} {
		for i, states := range run {
			want := kind.Verdict{Code: "lacp-negotiating", Text: "negotiating LACP", Poll: tick}
			if i == len(run)-1 {
				want = kind.Verdict{Note: note}
			}
			if got := lacpVerdict(lacpMember(1, states[0], states[1])); got != want {
				t.Errorf("states %v: got %+v, want %+v", states, got, want)
			}
		}
	}
}

func TestOnlyTheActiveAggregatorCounts(t *testing.T) {
	if got := lacpVerdict(lacpMember(1, 5, 5), lacpMember(2, 61, 61)); got.Code != "lacp-negotiating" {
		t.Errorf("a port of another aggregator: got %+v", got)
	}
	if got := lacpVerdict(lacpMember(1, 61, 61), lacpMember(1, 5, 5)); got != (kind.Verdict{}) {
		t.Errorf("a late member: got %+v", got)
	}
}

func TestUnmonitoredBondOnADeadMember(t *testing.T) {
	dead := member(0)
	dead.Carrier = false
	got := specOf("bond-mode 1").Carries(bondWith("bond-mode 1", dead, member(1, unix.IFLA_BOND_SLAVE_STATE, 1)))
	if want := (kind.Verdict{Code: "no-active-member", Text: "no active member", Note: "no failover without bond-miimon"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestIdleMembers(t *testing.T) {
	unplugged := lacpMember(2, 0, 0)
	unplugged.Carrier = false
	for name, c := range map[string]struct {
		options string
		member  *kernel.Link
		want    []int
	}{
		"in the active aggregator": {"bond-mode 4", lacpMember(1, 61, 61), nil},
		"in another":               {"bond-mode 4", lacpMember(2, 61, 61), []int{10}},
		"without carrier":          {"bond-mode 4", unplugged, nil},
		"a backup":                 {"bond-mode 1", member(0, unix.IFLA_BOND_SLAVE_STATE, 1), nil},
	} {
		if got := specOf(c.options).(kind.Aggregate).Idle(aggregating(c.options, c.member)); !slices.Equal(got, c.want) {
			t.Errorf("%s: idle members are %v, want %v", name, got, c.want)
		}
	}
}
