package rtnl

import (
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
)

const sysctlRoot = "/proc/sys/net/"

// chosenSysctls are the settings that an admin chooses, each at its place in the table that the kernel sends with a link.
// Those that change by themselves, such as the IPv6 MTU and hop limit, are left out.
var chosenSysctls = []struct {
	folder            string
	family, attribute uint16
	keys              []string
}{
	{"ipv4", unix.AF_INET, unix.IFLA_INET_CONF, []string{
		0: "forwarding", 2: "proxy_arp", 3: "accept_redirects", 5: "send_redirects", 7: "rp_filter", 8: "accept_source_route",
		10: "log_martians", 12: "arp_filter", 17: "arp_announce", 18: "arp_ignore", 20: "arp_accept", 21: "arp_notify",
		22: "accept_local", 23: "src_valid_mark", 24: "proxy_arp_pvlan", 25: "route_localnet",
	}},
	{"ipv6", unix.AF_INET6, unix.IFLA_INET6_CONF, []string{
		0: "forwarding", 3: "accept_ra", 4: "accept_redirects", 5: "autoconf", 6: "dad_transmits", 10: "use_tempaddr",
		17: "accept_ra_defrtr", 21: "accept_ra_rt_info_max_plen", 22: "proxy_ndp", 26: "disable_ipv6", 27: "accept_dad", 35: "accept_ra_mtu",
	}},
}

// linkSysctls gives an item for each setting. Its Name is the family's folder and the key, such as "ipv4/rp_filter".
func linkSysctls(link kernel.Link, attrs []byte) (items []kernel.Item) {
	for _, chosen := range chosenSysctls {
		table := attribute(attrs, unix.IFLA_AF_SPEC, chosen.family, chosen.attribute)
		for place, key := range chosen.keys {
			if key != "" && len(table) >= 4*(place+1) {
				items = append(items, kernel.Item{
					ItemKey: kernel.ItemKey{Kind: kernel.ItemSysctl, Link: link.Name, Name: chosen.folder + "/" + key},
					Value:   strconv.Itoa(int(int32(native.Uint32(table[4*place:])))), Order: link.Index,
				})
			}
		}
	}
	return items
}

// machineSysctls are the switches that set forwarding on every link. If only the links were put back,
// a switch would stay on with no effect, and turning it on again would do nothing.
func machineSysctls() (items []kernel.Item) {
	for _, chosen := range chosenSysctls {
		key := kernel.ItemKey{Kind: kernel.ItemSysctl, Name: chosen.folder + "/forwarding"}
		if value, err := os.ReadFile(sysctlRoot + sysctlPath(key)); err == nil {
			items = append(items, kernel.Item{ItemKey: key, Value: strings.TrimSpace(string(value))})
		}
	}
	return items
}

func sysctlPath(key kernel.ItemKey) string {
	folder, name, _ := strings.Cut(key.Name, "/")
	if key.Link == "" {
		return folder + "/conf/all/" + name
	}
	return folder + "/conf/" + key.Link + "/" + name
}

func putSysctl(item kernel.Item) error {
	path := sysctlPath(item.ItemKey)
	if !fs.ValidPath(path) {
		return unix.EINVAL
	}
	return os.WriteFile(sysctlRoot+path, []byte(item.Value), 0)
}
