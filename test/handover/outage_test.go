//go:build long

package handover_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// With the address gone, the manager could not read the files that it needs to bring it back.
func TestRootOutlastsALossOfCarrier(t *testing.T) {
	forEachManager(t, func(t *testing.T, m manager) {
		b := newBoot(t)
		b.enable(m.unit)
		addresses := b.initramfs("ip=dhcp"+networkRoot, "eth0")
		leases := b.awaitLeases(1)
		b.switchRoot()
		b.expectRenewals(func() { m.start(b) }, leases)
		b.port.SetCarrier(false)
		// NetworkManager is the most patient, with 6 s.
		lab.Never(t, lab.Patience/7, "the loss of the address", func() bool { return len(b.Addresses("eth0")) == 0 })
		b.port.SetCarrier(true)
		b.expectUndisturbed("eth0", addresses)
	})
}

// A server that is away when the manager starts must not cost the root its address.
func TestRootOutlastsASilentServer(t *testing.T) {
	forEachManager(t, func(t *testing.T, m manager) {
		b := newBoot(t)
		b.enable(m.unit)
		addresses := b.initramfs("ip=dhcp"+networkRoot, "eth0")
		leases := b.awaitLeases(1)
		b.switchRoot()
		b.dnsmasq.Stop()
		// This server hears the manager, and answers nobody.
		deaf := b.network.Dnsmasq("--dhcp-ignore=tag:!known")
		if m.name == ifupdown.name {
			// Its client goes into the background only with a lease.
			_, command, _ := strings.Cut(b.ReadFile("/run/systemd/system/netup-dhcp-eth0.service"), "ExecStart=")
			b.Start("sh", "-c", command)
		} else {
			m.start(b)
		}
		lab.Eventually(t, "two requests", func() bool { return strings.Count(deaf.Output(), "ignored") >= 2 })
		b.expectUndisturbed("eth0", addresses)
		deaf.Stop()
		b.dnsmasq = b.network.Dnsmasq("--dhcp-option=option:T1,4")
		b.expectRenewals(func() {}, leases)
		b.expectUndisturbed("eth0", addresses)
	})
}

// ipconfig gives up too, and open-iscsi then logs in from the address in the iBFT.
func TestFirmwareLeaseOutlastsASilentServer(t *testing.T) {
	b := newBoot(t)
	b.dnsmasq.Stop()
	b.SetCmdline("iscsi_auto")
	b.WriteFile("/run/net-eth0.conf.ibft", "DEVICE='eth0'\nPROTO='dhcp'\n")
	b.Sh("ip link set eth0 up; ip address add 192.0.2.9/24 dev eth0")

	call := b.Start("netup", "initramfs", "configure", "iscsi")
	lab.Within(t, 2*time.Minute, "configure_networking to return", call.Exited)
	b.Run("ping", "-c", "1", "-w", "20", "192.0.2.1")
}
