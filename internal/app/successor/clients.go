package successor

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/model"
)

// startClients has the DHCP client that ifupdown prefers renew the link's leases. It returns the names of the units.
func (h *handover) startClients(l Link) (units []string) {
	switch {
	case !l.Config.DHCP4 && l.Lease6 == nil:
	case h.dhclient != "":
		if l.Config.DHCP4 {
			units = append(units, h.addUnit(l, "dhcp", h.dhclient4(l)))
		}
		if l.Lease6 != nil {
			units = append(units, h.addUnit(l, "dhcp6", h.dhclient6(l)))
		}
	case h.dhcpcd != "":
		units = append(units, h.addUnit(l, "dhcp", h.dhcpcdUnit(l)))
	case l.leased():
		h.note(l, "nobody will renew its lease; install dhcpcd or dhclient on the real root")
	}
	return units
}

// clientUnit counts as started once the client has gone into the background, which it does with a lease.
func clientUnit(l Link, pidFile string, command []string) *ini {
	f := newUnit(l, "DHCP client for")
	f.set("Type", "forking")
	f.set("PIDFile", pidFile)
	f.set("Restart", "on-failure")
	f.set("RestartSec", 5)
	f.set("ExecStart", strings.Join(append(command, l.Name), " "))
	return f
}

func (h *handover) dhcpcdUnit(l Link) *ini {
	// A lease file from an earlier boot may name another address, which "--reboot 0" keeps it from asking for.
	command := []string{h.dhcpcd, "--persistent", "--noipv4ll", "--reboot", "0"}
	add := func(wanted bool, words ...string) {
		if wanted {
			command = append(command, words...)
		}
	}
	if l.Lease6 != nil {
		add(true, "--duid="+colonHex(l.Lease6.ClientID), "--iaid", colonHex(binary.BigEndian.AppendUint32(nil, l.Lease6.IAID)))
		add(l.Config.IPv6 != model.IPv6Auto, "--ia_na")
	}
	add(l.Config.Autoconfigures(), "--slaac", "hwaddr") // as the kernel has made them
	if l.Lease4 != nil {
		add(true, "--waitip=4", "--request="+l.Lease4.Address().Addr().String())
	}
	add(!l.leased(), "--background")
	add(!l.Config.DHCP4, "--nodhcp")
	if id := l.clientID(); len(id) > 0 {
		add(true, "--clientid="+colonHex(id))
	} else {
		add(true, "--clientid="+colonHex(l.macID())) // It has no way to send none, and servers take this one for the same.
	}
	add(l.Config.DHCP().VendorClass != "", unitWord("--vendorclassid="+l.Config.DHCP().VendorClass))
	add(plain(l.Config.DHCP().Hostname), "--hostname="+l.Config.DHCP().Hostname)
	if l.Metric != nil {
		add(true, "--metric", fmt.Sprint(*l.Metric))
	}
	add(l.Config.Leases[model.IPv4].IgnoreGateway, "--nogateway")
	add(l.ignoresDNS(model.IPv4), "--nohook", "resolv.conf")
	// Otherwise it drops the address with the carrier, or at the lease's end.
	add(l.Vital && l.leased(), "--nolink", "--lastleaseextend")
	return clientUnit(l, "/run/dhcpcd/"+l.Name+".pid", command)
}

// unitWord makes a text one argument of a unit's command.
func unitWord(text string) string {
	return strings.NewReplacer("%", "%%", "$", "$$").Replace(strconv.Quote(text))
}

// dhclientFiles returns the arguments for the files of one client, and writes the two that it reads.
//
// The pid file is the one by which ifdown stops it. The lease file is not the usual one: on an old lease
// for another address, dhclient would flush the link. AppArmor lets it open only such names in /run.
func (h *handover) dhclientFiles(l Link, name, conf, leases string) []string {
	base := "/run/" + name + "." + l.Name
	h.files = append(h.files,
		file{path: base + ".leases.conf", text: header + h.dhclientConf + "\n" + conf, private: true},
		file{path: base + ".leases", text: leases})
	return []string{"-pf", base + ".pid", "-lf", base + ".leases", "-cf", base + ".leases.conf"}
}

func (h *handover) dhclient4(l Link) *ini {
	var conf string
	send := func(option string, value []byte) {
		if len(value) > 0 {
			conf += fmt.Sprintf("send %s %s;\n", option, octalText(value))
		}
	}
	send("dhcp-client-identifier", l.clientID())
	send("vendor-class-identifier", []byte(l.Config.DHCP().VendorClass))
	send("host-name", []byte(l.Config.DHCP().Hostname))
	command := append([]string{h.dhclient, "-4"}, h.dhclientFiles(l, "dhclient", conf, "")...)
	if l.Lease4 == nil {
		command = append(command, "-nw")
	}
	if l.Metric != nil {
		command = append(command, "-e", fmt.Sprint("IF_METRIC=", *l.Metric))
	}
	return clientUnit(l, "/run/dhclient."+l.Name+".pid", command)
}

func (h *handover) dhclient6(l Link) *ini {
	leases := "default-duid " + octalText(l.Lease6.ClientID) + ";\n"
	f := clientUnit(l, "/run/dhclient6."+l.Name+".pid", append([]string{h.dhclient, "-6", "-nw"}, h.dhclientFiles(l, "dhclient6", "", leases)...))
	// It begins by flushing the permanent addresses, so they have a lifetime for that moment.
	for _, p := range append(only(model.IPv6, l.Static, netip.Prefix.Addr), l.Lease6.Address()) {
		change := fmt.Sprintf("-%s address change %v dev %s valid_lft %%[1]s preferred_lft %%[1]s", h.ip, p, l.Name)
		f.set("ExecStartPre", fmt.Sprintf(change, "86400"))
		f.set("ExecStartPost", fmt.Sprintf(change, "forever"))
	}
	return f
}

// octalText writes bytes as a string of dhclient's.
func octalText(value []byte) string {
	var text strings.Builder
	for _, b := range value {
		fmt.Fprintf(&text, `\%03o`, b)
	}
	return `"` + text.String() + `"`
}
