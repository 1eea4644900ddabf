package guest_test

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/dump"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

type facts = dump.Facts

// readFacts leaves out the test's own tap.
func readFacts(t *testing.T, h *lab.Host) facts {
	t.Helper()
	f := dump.Read(t, h)
	maps.DeleteFunc(f, func(key, _ string) bool { return strings.HasPrefix(key, tapName+" ") })
	return f
}

// expect waits until each "KEY = VALUE" holds. The value "absent" says that there is no such fact.
func expect(t *testing.T, m *lab.Machine, wanted ...string) {
	t.Helper()
	guest.Until(t, "the kernel's state", func() (wrong []string) {
		f := readFacts(t, m.Host)
		for _, line := range wanted {
			key, want, _ := strings.Cut(line, " =")
			got := f.Get(key)
			if source, rest, _ := strings.Cut(key, " "); otherFacts[source] != nil {
				got = otherFacts[source](t, m, rest)
			}
			if got != strings.TrimSpace(want) {
				wrong = append(wrong, fmt.Sprintf("%s is %q, want %q", key, got, strings.TrimSpace(want)))
			}
		}
		return wrong
	})
}

// otherFacts are those that iproute2 does not show, by the first word of their key.
var otherFacts = map[string]func(t *testing.T, m *lab.Machine, rest string) string{
	"file": func(_ *testing.T, m *lab.Machine, path string) string {
		lines := slices.DeleteFunc(strings.Split(m.ReadFile(path), "\n"), func(l string) bool { return l == "" || l[0] == '#' })
		return strings.Join(lines, "; ")
	},
	"sysctl": func(_ *testing.T, m *lab.Machine, name string) string {
		return strings.TrimSpace(m.ReadFile("/proc/sys/" + name))
	},
	// table lists a table's IPv4 routes, and rules the rules that look in it.
	"table": func(_ *testing.T, m *lab.Machine, id string) string {
		return oneLine(m.Sh("ip route show table " + id + " | sed 's/ proto .*//'"))
	},
	"rules": func(_ *testing.T, m *lab.Machine, id string) string {
		return oneLine(m.Sh("ip rule show table " + id + " | sed 's/ lookup .*//'"))
	},
	"gateway": func(_ *testing.T, m *lab.Machine, table string) string {
		return oneLine(m.Sh("ip route show default table " + table + " | cut -d' ' -f3"))
	},
	"remotes": func(_ *testing.T, m *lab.Machine, link string) string {
		return dump.Words(m.Sh("bridge fdb show dev " + link + " | awk '/^00:00:00:00:00:00/ {print $3}' | sort"))
	},
	"notes": func(t *testing.T, m *lab.Machine, link string) string {
		return strings.Join(status(t, m).Links[link].Notes, "; ")
	},
	"state": func(t *testing.T, m *lab.Machine, link string) string { return string(status(t, m).Links[link].State) },
	"required": func(t *testing.T, m *lab.Machine, link string) string {
		return fmt.Sprint(status(t, m).Links[link].Required)
	},
	"boot": func(t *testing.T, m *lab.Machine, link string) string {
		return fmt.Sprint(status(t, m).Links[link].Boot)
	},
	"dns": func(t *testing.T, m *lab.Machine, link string) string {
		return dump.Words(status(t, m).Links[link].DNS)
	},
	// made-up is "true" for a MAC other than those that samples give.
	"made-up": func(_ *testing.T, m *lab.Machine, link string) string {
		return fmt.Sprint(!strings.HasPrefix(m.Link(link).Attrs().HardwareAddr.String(), "02:00:5e:00:53:"))
	},
	"leased6": func(_ *testing.T, m *lab.Machine, link string) string {
		return fmt.Sprint(slices.ContainsFunc(m.Addresses(link), func(p netip.Prefix) bool { return p.Bits() == 128 }))
	},
	// leased is "true" when the kernel has an address from the subnet's DHCP range.
	"leased": func(_ *testing.T, m *lab.Machine, link string) string {
		for _, p := range m.Addresses(link) {
			for _, s := range []lab.Subnet{lab.SubnetA, lab.SubnetB} {
				if !p.Addr().Less(s.First) && !s.Last.Less(p.Addr()) {
					return "true"
				}
			}
		}
		return "false"
	},
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimSpace(text), "\n", "; ")), " ")
}

// status is Machine.Status without the cost of starting a program.
func status(t *testing.T, m *lab.Machine) (s *client.Status) {
	t.Helper()
	lab.Eventually(t, "an answer from the daemon", func() bool {
		return m.Do(func() (err error) {
			s, err = client.Client{}.Status(context.Background())
			return err
		}) == nil
	})
	return s
}

// awaitReason waits until a link's chain of reasons has the code.
func awaitReason(t *testing.T, m *lab.Machine, link, code string) {
	t.Helper()
	guest.Until(t, "the reason "+code, func() []string {
		reasons := status(t, m).Links[link].Reasons
		if slices.ContainsFunc(reasons, func(r client.Reason) bool { return r.Code == code }) {
			return nil
		}
		return []string{fmt.Sprint(link, " has ", reasons)}
	})
}
