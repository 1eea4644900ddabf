package server_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const listNames = `ip -o link | grep -oE '^[0-9]+: [a-z0-9]+|altname [a-z0-9]+'`

// The earlier file knows eth0 only as ens3, so the way back must restore that name.
func TestRevertGivesAnAlternativeNameBack(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		file := strings.ReplaceAll(static, "eth0", "ens3")
		s := newServer(t, file)
		s.network.Plug(s, "eth1")
		s.Sh("ip link property add dev eth0 altname ens3")
		s.start()
		before := s.Sh(listNames)

		s.try("rename eth1=ens3\n" + file)
		s.eventually("the address on the renamed NIC", func() bool {
			return !s.HasLink("eth1") && s.HasAddress("ens3", "192.0.2.10/24") && len(s.Addresses("eth0")) == 0
		})
		meanwhile(s)
		s.expire()
		s.wantOutput(listNames, before)
		s.Run("netup", "wait", "--timeout", "30s")
		if !s.HasAddress("eth0", "192.0.2.10/24") {
			t.Error("eth0 lacks its address")
		}
		must(t, s.Connect(lab.Server4))
	})
}

func TestAReloadTakesAndReturnsAnAlternativeName(t *testing.T) {
	t.Parallel()
	s := newServer(t, static)
	s.Sh("ip link property add dev eth0 altname ens3")
	s.start()
	before := s.Sh(listNames)

	renamed := "rename eth0=ens3\n" + strings.ReplaceAll(static, "eth0", "ens3")
	wantText(t, s.reload(renamed, "--dry-run"), "rename to ens3")
	s.reload(renamed)
	s.eventually("the new name", func() bool { return !s.HasLink("eth0") && s.HasAddress("ens3", "192.0.2.10/24") })
	s.crash()
	s.reload(static)
	s.wantOutput(listNames, before)
	must(t, s.Connect(lab.Server4))
}

func TestRevertUndoesAHooksAlternativeNames(t *testing.T) {
	t.Parallel()
	s := newServer(t, static)
	s.Sh("ip link property add dev eth0 altname ens3")
	s.start()
	before := s.Sh(listNames)

	s.try(static + spare + " up ip link property del dev eth0 altname ens3\n up ip link property add dev eth0 altname uplink\n")
	s.eventually("the hook's name", func() bool { return s.HasLink("uplink") })
	s.expire()
	s.wantOutput(listNames, before)
}
