package takeover

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/dns"
)

const defaultsFile = "/etc/default/networking"

// ifupdown is that manager, with the DHCP clients that it starts.
type ifupdown struct{ *session }

func (ifupdown) String() string { return "ifupdown" }

// installed looks for its ifup, diverted or not.
func (ifupdown) installed() bool {
	return slices.ContainsFunc([]string{"/sbin/ifup", "/usr/sbin/ifup"}, func(path string) bool {
		return exists(path+divertedSuffix) || exists(path) && !linksTo(path, netupPath)
	})
}

func (ifupdown) hasRun() bool { return exists(filepath.Dir(ifstateFile)) }

func (s ifupdown) check(plan *kind.Plan) error {
	for _, refusal := range plan.Errors() {
		s.say("%s", refusal)
	}
	if len(plan.Errors()) > 0 {
		s.say("After the switch, neither ifupdown nor netup brings those links up at boot.")
	}
	if setting := restrictingDefault(); setting != "" {
		return fmt.Errorf("%s sets %s, which netup does not read; take the \"auto\" lines of those links out instead", defaultsFile, setting)
	}
	if slices.ContainsFunc(plan.Links, func(l *model.Link) bool { return l.Select == model.EveryNIC }) {
		for _, other := range otherManagers {
			if s.active(other) {
				return fmt.Errorf("%s is running, and netup would claim every NIC; name its links in %s", other, config.DefaultFile)
			}
		}
	}
	return nil
}

func (s ifupdown) survey(in *inheritance, plan *kind.Plan, devices map[string]net.Interface, live bool) error {
	in.readHolds(plan.Links, devices, readIfstate())
	for _, l := range plan.Links {
		if other := otherClient(l); live && other != "" {
			return fmt.Errorf("%s runs on %s, and netup cannot import its lease; use --next-boot", other, l.Name)
		}
	}
	return errors.Join(s.readDhclients(in, plan.Links, devices), s.readDhcpcds(in, plan.Links, devices))
}

// missingMasks lists the masks for all that would start ifupdown, less those that are there already.
func (ifupdown) missingMasks() []string {
	return slices.DeleteFunc([]string{
		standInFile,
		"/etc/systemd/system/ifup@.service",
		"/etc/systemd/system/ifupdown-wait-online.service",
		"/etc/udev/rules.d/80-ifupdown.rules",
		"/etc/udev/rules.d/60-bridge-network-interface.rules",
	}, isMask)
}

func (s ifupdown) shutOut() error { return errors.Join(s.mask(), s.divert()) }

func (s ifupdown) letIn() error { return errors.Join(s.undivert(), s.unmask()) }

func (s ifupdown) end(found *inheritance) error {
	for _, c := range found.dhclients {
		if err := errors.Join(c.end(), dns.WithdrawClientsTimeServers(c.link)); err != nil {
			return err
		}
	}
	for _, c := range found.dhcpcds {
		if err := c.end(); err != nil {
			return err
		}
		if err := errors.Join(s.tidyAfterDhcpcd(c.link), dns.WithdrawClientsTimeServers(c.link)); err != nil {
			return err
		}
	}
	return nil
}

// restrictingDefault returns the setting, if any, by which ifupdown leaves "auto" links down.
func restrictingDefault() string {
	for line := range strings.Lines(readOptional(defaultsFile)) {
		name, val, _ := strings.Cut(strings.TrimSpace(line), "=")
		if val = strings.Trim(val, `"' `); name == "CONFIGURE_INTERFACES" && val == "no" || name == "EXCLUDE_INTERFACES" && val != "" {
			return name
		}
	}
	return ""
}
