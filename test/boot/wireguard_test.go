//go:build long

package boot_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// These keys were made for the tests.
const (
	nearPrivate, nearPublic = "gJ6REVDt1JcZyJgY2DonoXznk3RNM2TMGiP//CuU0XM=", "lrgCljLGd1Fr9Ixhn/0RGuX4dzJ3urd01GOiyXXtPGs="
	farPrivate, farPublic   = "qFAWtDH5Un5GuFw6eTwo7eqEejTuQ6UMSvPJBQ80B3I=", "aUTXrAtPK3ql7eh5N8mfjc6N2NawGGqeYgfskE5NFiA="
)

// The addresses inside the tunnel.
const nearInside, farInside = "198.51.100.2", "198.51.100.1"

// withTunnel is withPackage for a machine that calls a WireGuard peer by its name. more are further lines for that peer.
func withTunnel(t *testing.T, more string) *lab.Host {
	t.Helper()
	h := withPackage(t)
	h.WriteFile("/etc/network/interfaces", "auto ens16 wg0\niface ens16 inet dhcp\niface wg0\n\tuse wireguard-quick\n")
	h.WriteFile("/etc/wireguard/wg0.conf", fmt.Sprintf("[Interface]\nPrivateKey = %s\nAddress = %s\n[Peer]\nPublicKey = %s\nEndpoint = %s:51820\nAllowedIPs = %s\n%s",
		nearPrivate, nearInside, farPublic, lab.ServerName, farInside, more))
	h.Run("chmod", "600", "/etc/wireguard/wg0.conf")
	return h
}

func wantPrivateImage(t *testing.T, h *lab.Host) {
	t.Helper()
	if mode := h.Sh("stat -c %a /run/image"); mode != "600\n" {
		t.Errorf("the image has the mode %s", mode)
	}
}

// serveWireGuard makes the site the peer, in user space since the host's kernel may lack the driver. It
// knows no endpoint, as if the guest were behind NAT.
func (s *site) serveWireGuard() {
	s.t.Helper()
	s.WriteFile("/run/private", farPrivate)
	s.Sh("mkdir -p /dev/net; test -e /dev/net/tun || mknod /dev/net/tun c 10 200")
	s.Start("wireguard-go", "--foreground", "far")
	lab.Eventually(s.t, "wireguard-go", func() bool { return s.Exists("/run/wireguard/far.sock") })
	s.Sh(fmt.Sprintf("wg set far listen-port 51820 private-key /run/private peer %s allowed-ips %s\nip address add %s/24 dev far; ip link set far up",
		nearPublic, nearInside, farInside))
}

func TestRemoteUnlockThroughWireGuard(t *testing.T) {
	image := once(t, "wireguard-tools.img", func(path string) {
		h := withTunnel(t, "PersistentKeepalive = 25\n")
		h.WriteFile("/etc/initramfs-tools/conf.d/netup", "NETUP=y\nNETUP_INTERFACES=y\n")
		h.Run("cp", lab.Outside(sshKey(t))+".pub", "/etc/dropbear/initramfs/authorized_keys")
		mkinitramfs(t, h, path, "clevis")
		wantPrivateImage(t, h)
	})
	s := newSite(t)
	s.Dnsmasq()
	s.serveWireGuard()
	s.cable(s.Network)
	s.nics[0].Late = true

	vm := s.boot(image, encryptedRoot(t), encrypted)
	vm.Expect(`Please unlock disk`)
	vm.Expect(`waiting for .*not present`)
	vm.Plug(0)
	ssh := fmt.Sprintf("ssh -i %s -o StrictHostKeyChecking=no -o BatchMode=yes -o ConnectTimeout=30 root@%s ", lab.Outside(sshKey(t)), nearInside)
	lab.Within(t, 3*lab.Patience, "a login", func() bool { return s.Try("sh", "-c", ssh+"true").Code == 0 })
	seen := s.Sh(ssh + "'ls -l /etc/wireguard/wg0.conf; grep -rlF " + nearPrivate + " /run /var /etc; netup status'")
	if !strings.HasPrefix(seen, "-rw------- ") || strings.Contains(seen, "\n/run/") || strings.Contains(seen, "\n/var/") || strings.Contains(seen+vm.Console(), nearPrivate) {
		t.Errorf("the key is not only in a private file:\n%s", seen)
	}
	// The session may be ended before it has reported.
	s.Start("sh", "-c", fmt.Sprintf("printf %q | %s cryptroot-unlock", passphrase, ssh))
	vm.Expect(`real root is up`)
}

// With no keepalive, only the wait for Ignition's server makes the peers shake hands.
func TestProvisioningThroughWireGuard(t *testing.T) {
	const url = "http://" + farInside + "/config.ign"
	image := once(t, "wireguard-dracut.img", func(path string) {
		h := withTunnel(t, "")
		h.WriteFile("/etc/dracut.conf.d/netup.conf", "netup_interfaces=yes\n")
		dracut(t, h, path, "--add netup"+noStorage+noLUKS)
		wantPrivateImage(t, h)
	})
	s := newSite(t)
	s.Dnsmasq()
	s.serveWireGuard()
	go func(l net.Listener) { _ = http.Serve(l, s) }(s.Listen(farInside + ":80"))
	s.cable(s.Network)

	vm := s.boot(image, smallRoot(t), verbose+localRoot+firstBoot+"rd.neednet=1 ignition.config.url="+url)
	expectFetched(t, vm, url)
	if from := s.seen()[0].from.String(); from != nearInside {
		t.Errorf("the request came from %s", from)
	}
}
