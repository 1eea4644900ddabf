//go:build long

package boot_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

var (
	boots    = flag.Int("boots", 9, "how often each benchmark boots each image")
	consoles = flag.Bool("consoles", false, "log the console of each boot of a benchmark")
)

// untilFetch boots an image, and returns when Ignition has its config. The guest's clock gives the seconds since udev named the NIC.
func untilFetch(b *testing.B, s *site, image string, meanwhile func(*guest.VM)) float64 {
	vm := s.boot(image, smallRoot(b), verbose+localRoot+firstBoot+dhcpFetch)
	defer vm.Kill()
	meanwhile(vm)
	vm.Expect(`real root is up`)
	run(vm, "dmesg | grep ens16")
	seconds := loggedAt(b, vm, `GET result: OK`) - loggedAt(b, vm, `renamed from eth0`)
	if *consoles {
		b.Log(vm.Console())
	}
	return seconds
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// failLast returns an Errorf that takes effect once the guests are gone. They would each print their console otherwise.
func failLast(b *testing.B) func(format string, args ...any) {
	var misses []string
	b.Cleanup(func() {
		for _, miss := range misses {
			b.Error(miss)
		}
	})
	return func(format string, args ...any) { misses = append(misses, fmt.Sprintf(format, args...)) }
}

// BenchmarkNICToFetch boots netup and systemd-networkd in turn, on a plain NIC.
func BenchmarkNICToFetch(b *testing.B) {
	missed := failLast(b)
	networkd := once(b, "networkd.img", func(path string) {
		dracut(b, lab.NewHost(b, "builder"), path, "--add systemd-networkd --omit network-manager"+noStorage+noLUKS)
	})
	var seconds [2][]float64
	for range *boots {
		for i, image := range []string{dracutImage(b), networkd} {
			s := newSite(b)
			s.Dnsmasq()
			s.cable(s.Network)
			seconds[i] = append(seconds[i], untilFetch(b, s, image, func(*guest.VM) {}))
		}
	}
	b.Logf("netup: %.2f s\nnetworkd: %.2f s", seconds[0], seconds[1])
	ratio := median(seconds[0]) / median(seconds[1])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(seconds[0]), "netup-s")
	b.ReportMetric(median(seconds[1]), "networkd-s")
	b.ReportMetric(ratio, "ratio")
	if ratio > 0.7 {
		missed("netup takes %.2f of networkd's time, and the target is 0.7", ratio)
	}
}

// BenchmarkLatePortToFetch opens the switch port once the guest has nothing else to wait for.
func BenchmarkLatePortToFetch(b *testing.B) {
	missed := failLast(b)
	var seconds []float64
	for range *boots {
		s := newSite(b)
		s.Dnsmasq()
		port := s.cable(s.Network, lab.Blocked)
		var opened time.Time
		untilFetch(b, s, dracutImage(b), func(vm *guest.VM) {
			vm.Expect(`Starting ignition-fetch.service`)
			lab.Never(b, 5*time.Second, "a fetch", func() bool { return len(s.seen()) > 0 })
			opened = time.Now()
			port.Open()
		})
		seconds = append(seconds, s.seen()[0].at.Sub(opened).Seconds())
	}
	b.Logf("%.2f s", seconds)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(seconds), "median-s")
	b.ReportMetric(slices.Max(seconds), "worst-s")
	if slices.Max(seconds) > 1 {
		missed("the slowest fetch came after %.2f s, and the target is 1 s", slices.Max(seconds))
	}
}
