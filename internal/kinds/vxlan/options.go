package vxlan

import (
	"fmt"
	"math"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

const (
	maxID      = 1<<24 - 1
	maxRemotes = 4096
)

var (
	flag = setting.Bool[uint8]()

	id = setting.Row("id", "vxlan-id", unix.IFLA_VXLAN_ID, setting.Int[uint32](0, maxID), "")
	// The default port is IANA's. The kernel's own, 8472, is older than the standard.
	port     = setting.Row("port", "vxlan-port vxlan-dstport", unix.IFLA_VXLAN_PORT, setting.Port(), "4789")
	checksum = setting.Row("udp_csum", "vxlan-udp-csum", unix.IFLA_VXLAN_UDP_CSUM, flag, "yes")
	// fixed are the options that the kernel takes only when it makes the link.
	fixed = []*setting.Option{id, port, checksum}

	// local and group have one attribute for each family.
	local = setting.Row("local", "vxlan-local-tunnelip vxlan-local-ip", 0, setting.Type{Parse: parseLocal}, "")
	group = setting.Row("group", "vxlan-svcnodeip vxlan-svcnodeip6 vxlan-mcastgrp vxlan-mcastgrp6 vxlan-peer-group", 0, setting.Type{Parse: parseEnd}, "")

	remotes = setting.Row("remotes", "vxlan-remoteip vxlan-peer-ips", 0, setting.Type{Parse: parseRemotes, MaxWords: maxRemotes}, "")
	purge   = setting.Row("purge_remotes", "vxlan-purge-remotes", 0, flag, "no")

	learning = setting.Row("learning", "vxlan-learning", unix.IFLA_VXLAN_LEARNING, flag, "yes")
	tunable  = []*setting.Option{
		learning,
		setting.Row("ageing", "vxlan-ageing", unix.IFLA_VXLAN_AGEING, setting.Int[uint32](0, math.MaxInt32), "300"),
		setting.Row("ttl", "vxlan-ttl", unix.IFLA_VXLAN_TTL, byteOr("auto", 0), "auto"),
		setting.Row("tos", "vxlan-tos", unix.IFLA_VXLAN_TOS, byteOr("inherit", 1), "0"),
	}
)

func allOptions() []*setting.Option {
	return append([]*setting.Option{id, port, checksum, local, group, remotes, purge}, tunable...)
}

// byteOr is a number up to 255, or a word that stands for one.
func byteOr(word string, meaning uint8) setting.Type {
	return setting.Type{Parse: func(s string) (string, error) {
		if strings.EqualFold(s, word) {
			return kernel.Number(meaning), nil
		}
		n, err := value.Int[uint8](s, 0, math.MaxUint8)
		if err != nil {
			return "", fmt.Errorf("%w, nor %q", err, word)
		}
		return kernel.Number(n), nil
	}}
}

// parseEnd returns an address as the kernel holds it, and "" for the unspecified one, which means none.
// Like ifupdown2, it takes an address that was copied with its prefix length.
func parseEnd(s string) (string, error) {
	if p, err := netip.ParsePrefix(s); err == nil {
		s = p.Addr().String()
	}
	addr, err := value.Addr(s)
	if addr.IsUnspecified() {
		return "", nil
	}
	return string(addr.AsSlice()), err
}

func parseLocal(s string) (string, error) {
	wire, err := parseEnd(s)
	if addrOf(wire).IsMulticast() {
		return "", fmt.Errorf("%s is a multicast group; write one of this machine's addresses", value.Quote(s))
	}
	return wire, err
}

func addrOf(wire string) netip.Addr {
	addr, _ := netip.AddrFromSlice([]byte(wire))
	return addr
}

func parseRemotes(s string) (string, error) {
	var words []string
	for _, word := range value.Words(s) {
		addr, err := value.Addr(word)
		if err != nil {
			return "", err
		}
		if addr.IsUnspecified() || addr.IsMulticast() || addr.Is6() && addr.IsLinkLocalUnicast() {
			return "", fmt.Errorf("%s is not a host that a route can lead to; a group or a link-local address goes in %s", value.Quote(word), group.Spellings[0])
		}
		words = append(words, addr.String())
	}
	return strings.Join(words, " "), nil
}
