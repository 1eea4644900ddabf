package successor

import (
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/model"
)

const (
	unitDir = "/run/systemd/system/"
	// ownDir holds the files that the units read.
	ownDir = "/run/netup/handover/"
)

// toIfupdown brings the links up before networking.service would, which then finds them done.
//
// ifup itself would start a DHCP client with another identity, or stop at the address that is there
// already. So a unit runs the client, and another runs ifup on what remains of the link's stanzas.
func (h *handover) toIfupdown(links []Link) {
	var vital []string
	var before string
	for _, l := range links {
		clients := h.startClients(l)
		if unit := h.runStanzas(l, append(clients, before)); unit != "" {
			before = unit
		}
		h.passNameServers(l)
		if l.Vital {
			vital = append(vital, l.Name)
		}
	}
	if len(vital) > 0 {
		// Its "ifdown -a" would take the disk away, on a restart and at shutdown.
		var f ini
		f.section("Service")
		f.set("Environment", `"EXCLUDE_INTERFACES=`+strings.Join(vital, " ")+`"`)
		h.files = append(h.files, f.file(unitDir+"networking.service.d/netup.conf"))
	}
}

// newUnit begins a service that runs where networking.service does, but is not stopped at shutdown.
func newUnit(l Link, description string, after ...string) *ini {
	f := &ini{}
	f.section("Unit")
	f.set("Description", description+" "+l.Name+", from the initramfs")
	f.set("DefaultDependencies", false)
	f.set("IgnoreOnIsolate", true)
	f.set("After", "local-fs.target network-pre.target apparmor.service systemd-sysctl.service systemd-resolved.service")
	f.set("After", strings.TrimSpace(strings.Join(after, " ")))
	f.set("Before", "networking.service ifup@"+strings.ReplaceAll(l.Name, "-", `\x2d`)+".service")
	f.section("Service")
	return f
}

// addUnit returns the name of the unit. The boot wants it, and networking.service does not: once
// the admin has taken a link down, plain ifup brings it back.
func (h *handover) addUnit(l Link, job string, f *ini) string {
	name := "netup-" + job + "-" + l.Name + ".service"
	h.files = append(h.files, f.file(unitDir+name), file{path: unitDir + "multi-user.target.wants/" + name, target: "../" + name})
	return name
}

// runStanzas returns the name of its unit, or "" for a link without a stanza.
func (h *handover) runStanzas(l Link, after []string) string {
	own := h.interfaces[l.Name]
	if own == nil {
		return ""
	}
	stanzas := file{path: ownDir + l.Name + ".interfaces", text: header, private: true}
	for _, s := range own.Ifupdown.Stanzas {
		if s.Iface == l.Name {
			stanzas.text += remainder(l, s)
		}
	}
	h.files = append(h.files, stanzas)
	f := newUnit(l, "ifup for", after...)
	f.set("Type", "oneshot")
	f.set("RemainAfterExit", true)
	f.set("TimeoutStartSec", "5min")
	f.set("ExecStart", "/sbin/ifup --ignore-errors --interfaces "+stanzas.path+" "+l.Name)
	return h.addUnit(l, "ifup", f)
}

// remainder writes a stanza without the work that the link's DHCP client or the kernel does already.
func remainder(l Link, s *model.Stanza) string {
	method := s.Method
	if s.Family == "inet" && method == "dhcp" && l.Config.DHCP4 ||
		s.Family == "inet6" && (method == "dhcp" && l.Lease6 != nil || method == "auto" && l.Config.Autoconfigures()) {
		method = "manual"
	}
	var text strings.Builder
	if s.NoScripts {
		fmt.Fprintln(&text, "no-scripts", l.Name)
	}
	fmt.Fprintln(&text, "iface", l.Name, s.Family, method)
	for _, o := range s.Options {
		fmt.Fprintf(&text, "\t%s %s\n", o.Name, o.Value)
	}
	for _, c := range s.Commands {
		fmt.Fprintf(&text, "\t%v %s\n", c.Phase, c.Text)
	}
	whole, _ := s.Keys.Reveal(text.String()) // The stanza has just been read, with its keys.
	return whole
}

// passNameServers is for those that no lease gave. Without resolvconf, /etc/resolv.conf is the admin's, as it is to ifupdown.
func (h *handover) passNameServers(l Link) {
	if l.DNS.Empty() || h.resolvconf == "" {
		return
	}
	conf := file{path: ownDir + l.Name + ".resolv.conf"}
	for _, server := range l.DNS.Servers {
		conf.text += fmt.Sprintln("nameserver", server)
	}
	if len(l.DNS.Search) > 0 {
		conf.text += fmt.Sprintln("search", join(l.DNS.Search, " "))
	}
	h.files = append(h.files, conf)
	f := newUnit(l, "Name servers of")
	f.set("Type", "oneshot")
	f.set("RemainAfterExit", true)
	f.set("ExecStart", fmt.Sprintf("/bin/sh -c '%s -a %s.netup <%s'", h.resolvconf, l.Name, conf.path))
	h.addUnit(l, "dns", f)
}
