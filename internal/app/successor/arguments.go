package successor

import (
	"errors"
	"strings"

	"github.com/netup/netup/internal/core/slices"
)

// generatorPrefixes begin the arguments that describe links. The others stay out of
// the unit, which every user may read: those in the image can hold an iSCSI password.
var generatorPrefixes = []string{
	"ip=", "bond=", "bridge=", "vlan=", "team=", "ib.pkey=", "ifname=", "bootdev=", "BOOTIF=", "nameserver=",
	"rd.route=", "rd.net.", "rd.bootif", "rd.peerdns", "rd.ethtool=", "rd.iscsi.ibft", "rd.znet",
}

// OfferArguments is for a boot that leaves no link up. It has NetworkManager's own generator make
// profiles of the kernel arguments before NetworkManager starts. They rank below the system's profiles.
func (s *System) OfferArguments(args []string) error {
	if !s.networkManager || s.nmGenerator == "" {
		return nil
	}
	command := s.nmGenerator + " --"
	for _, word := range args {
		if slices.ContainsFunc(generatorPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) {
			command += " " + unitWord(word)
		}
	}
	var f ini
	f.section("Unit")
	f.set("Description", "NetworkManager profiles from the kernel arguments")
	f.set("DefaultDependencies", false)
	f.set("Before", "NetworkManager.service")
	f.section("Service")
	f.set("Type", "oneshot")
	f.set("RemainAfterExit", true) // A restart of NetworkManager keeps the profiles.
	f.set("ExecStart", command)
	const name = "netup-arguments.service"
	return errors.Join(f.file(unitDir+name).write(), file{path: unitDir + "NetworkManager.service.wants/" + name, target: "../" + name}.write())
}
