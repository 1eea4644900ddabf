package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// Server is a whole Debian machine with systemd and an SSH server, which boots from a disk.
type Server struct {
	*VM
	// Config lacks the NICs until the test adds them.
	Config Config
	// Address is the one to log in at.
	Address string

	t    *testing.T
	from *lab.Network
}

// AddUnit installs and enables a service.
func AddUnit(m *lab.Machine, name, text string) {
	m.WriteFile("/etc/systemd/system/"+name+".service", text+"\n[Install]\nWantedBy=multi-user.target\n")
	m.Run("systemctl", "enable", name)
}

// NewServer makes the disk, on which netup is installed and only the SSH server is enabled before prepare
// changes it. The test logs in from the network's host.
func NewServer(t *testing.T, from *lab.Network, prepare func(*lab.Machine)) *Server {
	t.Helper()
	m := lab.NewMachine(t)
	m.InstallUnits()
	from.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "/run/key")
	m.WriteFile("/root/.ssh/authorized_keys", from.ReadFile("/run/key.pub"))
	// With any other source, cloud-init would try a metadata address.
	m.WriteFile("/etc/cloud/cloud.cfg.d/90-source.cfg", "datasource_list: [NoCloud]\n")
	// Each generator runs at each daemon-reload, which under emulation takes many seconds.
	m.Sh(`rm -rf /etc/systemd/system/*.wants /etc/systemd/system/dbus-org.* /opt; find /etc/init.d -type f ! -name networking -delete
		systemctl mask serial-getty@.service getty@.service getty-static.service ldconfig.service; touch /etc/cloud/cloud-init.disabled
		find /usr/lib/systemd/system-generators -type f ! -name 'cloud-init*' -delete`)
	AddUnit(m, "ssh", "[Unit]\nAfter=network.target\n[Service]\nExecStart=/usr/sbin/dropbear -F -R -s\nExecStartPost=/bin/sh -c 'echo sshd has started >/dev/console'")
	prepare(m)

	version, err := KernelVersion()
	if err != nil {
		t.Fatal(err)
	}
	disk, initrd := filepath.Join(t.TempDir(), "disk"), filepath.Join(t.TempDir(), "initrd")
	build := m.Start("sh", "-ec", fmt.Sprintf(`cd /usr/lib/modules/%[1]s/kernel
		find drivers fs sound net -type f | grep -vE 'virtio|failover|autofs|binfmt|ext4|jbd2|mbcache|bonding|/tls|802|llc|/bridge' | xargs rm; depmod %[1]s
		cd /usr/share/initramfs-tools; find hooks conf-hooks.d scripts/*/ -type f | grep -E 'clevis|crypt|dropbear|iscsi|nbd|dmsetup|multipath' | xargs rm
		echo MODULES=list >/etc/initramfs-tools/conf.d/small
		printf '%%s\n' virtio_pci virtio_blk ext4 crc32c >/etc/initramfs-tools/modules
		mkinitramfs -o /run/initrd %[1]s; cp /run/initrd %[2]s
		rm -r /boot; mount --bind / /mnt; mke2fs -q -t ext4 -d /mnt %[3]s 2G`, version, lab.Outside(initrd), lab.Outside(disk)))
	lab.Within(t, Patience, "the disk image", build.Exited)
	if result := build.Wait(); result.Code != 0 {
		t.Fatal(result)
	}
	return &Server{t: t, from: from, Config: Config{
		Initrd: initrd, Cmdline: "root=/dev/vda rw quiet systemd.show_status=no",
		Args: []string{"-drive", "if=virtio,format=raw,cache=unsafe,file=" + disk, "-no-reboot"},
	}}
}

// Connect gives the machine a NIC at its next boot.
func (s *Server) Connect(port *lab.Port, tap *os.File) *lab.Port {
	s.Config.NICs = append(s.Config.NICs, NIC{Tap: tap, MAC: port.MAC})
	return port
}

// Boot starts the machine, after shutting it down if it runs.
func (s *Server) Boot() {
	s.t.Helper()
	if s.VM != nil {
		s.Try("systemctl reboot")
		lab.Within(s.t, Patience, "the shutdown", s.Exited)
	}
	s.VM = Boot(s.t, s.Config)
}

// Try runs a script over SSH.
func (s *Server) Try(script string) lab.Result {
	s.t.Helper()
	ssh := s.from.Start("ssh", "-i", "/run/key", "-o", "StrictHostKeyChecking=no", "-o", "BatchMode=yes", "-o", "LogLevel=error",
		"-o", "ConnectTimeout=60", "root@"+s.Address, "set -e; export PATH=/usr/sbin:/usr/bin; "+script)
	lab.Within(s.t, Patience, script, ssh.Exited)
	return ssh.Wait()
}

// SSH is Try for a script that must succeed. It returns the output.
func (s *Server) SSH(script string) string {
	s.t.Helper()
	result := s.Try(script)
	if result.Code != 0 {
		s.t.Fatalf("%s: %v\n%v", script, result, s.Try("journalctl -n 80; netup status"))
	}
	return result.Stdout
}

// AwaitLogin returns once the SSH server answers.
func (s *Server) AwaitLogin() {
	s.t.Helper()
	s.Expect("sshd has started")
	lab.Within(s.t, Patience, "an SSH login", func() bool { return s.Try("true").Code == 0 })
}
