package config

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

type reporter interface {
	Fatalf(format string, args ...any)
}

// checkInvariants holds a plan to what the engine relies on.
func checkInvariants(t reporter, plan *kind.Plan) {
	links := byName(plan.Config)
	if lo := links[model.Loopback]; len(links) != len(plan.Links) || lo == nil || lo.Start != model.Auto {
		t.Fatalf("a name repeats, or lo does not start: %s", outline(plan))
	}
	hasMaster := map[string]bool{}
	for _, l := range plan.Links {
		if (plan.Specs[l.Name] != nil) != (l.Kind != "" && !l.Broken) {
			t.Fatalf("%q: kind %q, broken %t, spec %v", l.Name, l.Kind, l.Broken, plan.Specs[l.Name])
		}
		if err := value.LinkName(l.Name); err != nil && l.Select == model.ByName && !l.Broken {
			t.Fatalf("a sound link has a bad name: %v", err)
		}
		for _, name := range l.Members {
			if hasMaster[name] {
				t.Fatalf("%q has two masters", name)
			}
			hasMaster[name] = true
		}
		for _, a := range l.Addresses {
			if !a.Prefix.IsValid() {
				t.Fatalf("%q has the address %v", l.Name, a)
			}
		}
	}
	checkGrounded(t, links)
	for _, p := range plan.Problems {
		if p.Pos == (model.Pos{}) || strings.ContainsAny(p.String(), "\n\x1b") {
			t.Fatalf("a problem has no place, or is not one plain line: %q", p)
		}
	}
}

func checkGrounded(t reporter, links map[string]*model.Link) {
	grounded := map[string]bool{}
	var descend func(name string)
	descend = func(name string) {
		done, seen := grounded[name]
		if links[name] == nil || seen && !done {
			t.Fatalf("%q is missing or on a cycle", name)
		}
		if !seen {
			grounded[name] = false
			for _, below := range links[name].Lower() {
				descend(below)
			}
			grounded[name] = true
		}
	}
	for name := range links {
		descend(name)
	}
}

// FuzzInterfaces takes a file and one that it may include.
func FuzzInterfaces(f *testing.F) {
	for _, seed := range []string{
		"auto b\niface b inet static\n address 10.0.0.1\n netmask 24\n gateway 10.0.0.9\n bond-slaves x y\n bond-mode 4\nsource *",
		"auto all\niface r\n bridge-ports glob p1-3.5 regex u.* noregex all\n bridge-vlan-aware yes\n bridge-vids 2-9\niface r.5:w inet6 auto\n dhcp 1",
		"defaults\n mtu 1400\ntemplate t\n use dhcp\n client 01:02\niface p[1-2] inherits t\n bond-master b\n pre-up ip link add $IFACE \\\n type dummy",
		"\ufeffrename /e*/1=w\r\nallow-hotplug mac/02:*=w x=w\r\nmapping x\r\n%for a\r\n%endfor\r\niface w inet dhcp # c\r\n dns-nameservers ::1,x",
	} {
		f.Add(seed, "iface vlan7\n vlan-raw-device b\n hwaddress random\nsource-directory .")
	}
	f.Fuzz(func(t *testing.T, main, included string) {
		s := Sources{
			path:     "f",
			files:    []file{{Path: "f", Identity: "f", Text: raw(main)}, {Path: "g", Identity: "g", Text: raw(included)}},
			listings: []listing{{"*", []raw{"f", "g"}}, {"g", []raw{"g"}}},
		}
		checkInvariants(t, s.Plan())
	})
}

// FuzzMerge takes both sources.
func FuzzMerge(f *testing.F) {
	f.Add("auto b\niface b inet dhcp\n bond-slaves x y\niface b.5", "bridge=r:x,b.5 ip=r:dhcp vlan=b.5:b", false)
	f.Add("auto x\niface x\n address 10.0.0.1/8", "bond=b:x:mode=1 ip=10.0.0.2::10.0.0.9:8::b:none bootdev=x ip=lo:off", true)
	f.Fuzz(func(t *testing.T, text, args string, initramfs bool) {
		checkInvariants(t, planOf(text, args, initramfs))
	})
}

// A few names make cycles, shared members and clashes between the sources common.
func TestAnyTangleGivesAValidPlan(t *testing.T) {
	name := rapid.SampledFrom([]string{"a", "b", "c", "a.1", "b.1", "a.1.2", "vlan3", "lo"})
	text := func(t *rapid.T, formats ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return strings.NewReplacer("X", name.Draw(t, "x"), "Y", name.Draw(t, "y")).Replace(rapid.SampledFrom(formats).Draw(t, "format"))
		}), 0, 8).Draw(t, "parts"), " ")
	}
	rapid.Check(t, func(t *rapid.T) {
		file := text(t, "auto X;", "auto X=Y;", "iface X inet dhcp;", "iface X inherits Y;", "iface X; bridge-ports Y;",
			"iface X; bond-slaves Y;", "iface X; bond-master Y;", "iface X; vlan-raw-device Y;", "iface X; vrf r;")
		args := text(t, "ip=X:dhcp", "ip=X:off", "bond=X:Y", "bridge=X:Y", "vlan=X:Y", "bootdev=X")
		checkInvariants(t, planOf(file+" ", args, rapid.Bool().Draw(t, "initramfs")))
	})
}

// BenchmarkLoad reads a bridge on a VLAN for each two links, and reports the heap that the plan keeps.
func BenchmarkLoad(b *testing.B) {
	for _, links := range []int{400, 4000, 40000} {
		var text strings.Builder
		for i := range links / 2 {
			fmt.Fprintf(&text, "auto br%d\niface br%[1]d inet static\n\taddress 10.%d.%d.1/24\n\tbridge-ports eth%d.%d\n\tbridge-stp off\n\tmtu 1500\n\n",
				i, i/256, i%256, i/4000, i%4000+1)
		}
		path := filepath.Join(b.TempDir(), "interfaces")
		write(b, path, text.String())
		b.Run(fmt.Sprint(links), func(b *testing.B) {
			b.ReportAllocs()
			var plan *kind.Plan
			before := liveHeap()
			for b.Loop() {
				plan, _ = load(path)
			}
			b.ReportMetric((liveHeap()-before)/1e6, "MB-kept")
			if len(plan.Problems) > 0 || len(plan.Links) < links {
				b.Fatalf("%d links, problems %v", len(plan.Links), plan.Problems)
			}
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
