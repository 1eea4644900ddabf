package server_test

import "testing"

func TestRevertPutsSysctlsBack(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		// A link that is still starting is left to its configuration, and "up" does not wait for scripts that run already.
		s := online(t, static+spare+"no-scripts br9\n")
		s.Run("netup", "up", "br9")
		s.Sh("cd /proc/sys/net; echo 0 >ipv4/ip_forward; echo 2 >ipv4/conf/eth0/rp_filter; " +
			"echo 1 | tee ipv4/conf/eth0/forwarding ipv4/conf/br9/forwarding ipv4/conf/br9/proxy_arp ipv6/conf/br9/proxy_ndp")
		const settings = "cd /proc/sys/net; grep . ipv?/conf/*/forwarding ipv4/conf/*/rp_filter ipv?/conf/br9/proxy_*"
		before := s.Sh(settings)
		for _, edit := range []string{" ip-forward 0\n ip-rp-filter 1\n", " up echo 1 >/proc/sys/net/ipv4/ip_forward\n"} {
			s.try(static + edit)
			meanwhile(s)
			s.expire()
			s.wantOutput(settings, before)
		}
	})
}
