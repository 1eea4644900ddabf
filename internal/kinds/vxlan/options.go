package vxlan

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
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
	// extras are sent only where they are given.
	extras = []*setting.Option{
		setting.Row("port_range", "vxlan-srcport", unix.IFLA_VXLAN_PORT_RANGE, setting.Type{Parse: parsePortRange}, "0-0"),
		setting.Row("limit", "vxlan-maxaddress", unix.IFLA_VXLAN_LIMIT, setting.Int[uint32](0, math.MaxInt32), "0"),
		setting.Row("proxy", "vxlan-proxy", unix.IFLA_VXLAN_PROXY, flag, "no"),
		setting.Row("rsc", "vxlan-rsc", unix.IFLA_VXLAN_RSC, flag, "no"),
		setting.Row("l2miss", "vxlan-l2miss", unix.IFLA_VXLAN_L2MISS, flag, "no"),
		setting.Row("l3miss", "vxlan-l3miss", unix.IFLA_VXLAN_L3MISS, flag, "no"),
		setting.Row("udp_zero_csum6_tx", "vxlan-udp6-zero-csum-tx", unix.IFLA_VXLAN_UDP_ZERO_CSUM6_TX, flag, "no"),
		setting.Row("udp_zero_csum6_rx", "vxlan-udp6-zero-csum-rx", unix.IFLA_VXLAN_UDP_ZERO_CSUM6_RX, flag, "no"),
	}
	// fixed are the options that the kernel takes only when it makes the link.
	fixed = append([]*setting.Option{id, port, checksum}, extras...)

	// local and group have one attribute for each family.
	local = setting.Row("local", "vxlan-local-tunnelip vxlan-local-ip", 0, setting.Type{Parse: parseLocal}, "")
	group = setting.Row("group", "vxlan-svcnodeip vxlan-svcnodeip6 vxlan-mcastgrp vxlan-mcastgrp6 vxlan-peer-group vxlan-remote-group", 0, setting.Type{Parse: parseEnd}, "")

	remotes = setting.Row("remotes", "vxlan-remoteip vxlan-peer-ips vxlan-remote-ip", 0, setting.Type{Parse: parseRemotes, MaxWords: maxRemotes}, "")
	purge   = setting.Row("purge_remotes", "vxlan-purge-remotes", 0, flag, "no")

	learning = setting.Row("learning", "vxlan-learning", unix.IFLA_VXLAN_LEARNING, flag, "yes")
	label    = setting.Row("label", "vxlan-flowlabel", unix.IFLA_VXLAN_LABEL, setting.Type{Parse: parseLabel}, "0")
	tunable  = []*setting.Option{
		learning, label,
		setting.Row("df", "vxlan-df", unix.IFLA_VXLAN_DF, setting.Choice[uint8]("unset", "set", "inherit"), "unset"),
		setting.Row("ageing", "vxlan-ageing", unix.IFLA_VXLAN_AGEING, setting.Int[uint32](0, math.MaxInt32), "300"),
		setting.Row("ttl", "vxlan-ttl", unix.IFLA_VXLAN_TTL, byteOr("auto", 0), "auto"),
		setting.Row("tos", "vxlan-tos", unix.IFLA_VXLAN_TOS, byteOr("inherit", 1), "0"),
	}
)

func allOptions() []*setting.Option {
	return slices.Concat(fixed, []*setting.Option{local, group, remotes, purge}, tunable)
}

// parsePortRange reads "LOW-HIGH". With two zeros the kernel takes its usual range.
func parsePortRange(s string) (string, error) {
	from, to, _ := strings.Cut(s, "-")
	low, err1 := value.Int[uint16](from, 0, math.MaxUint16)
	high, err2 := value.Int[uint16](to, low, math.MaxUint16)
	if err1 != nil || err2 != nil {
		return "", fmt.Errorf("%s is not a rising range of ports, as in 49152-65535", value.Quote(s))
	}
	return string(binary.BigEndian.AppendUint32(nil, uint32(low)<<16|uint32(high))), nil
}

func parseLabel(s string) (string, error) {
	n, err := value.Int[uint32](s, 0, 1<<20-1)
	return string(binary.BigEndian.AppendUint32(nil, n)), err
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
