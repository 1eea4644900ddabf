package dns

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/atomicfile"
)

// A timeService takes time servers from a folder that it keeps for DHCP clients.
type timeService struct {
	// program exists if the service is installed.
	program string
	file    string
	// The file has head, and then line for each server.
	head, line string
	reload     []string
	// others are the files of dhcpcd and dhclient, beside netup's. LINK stands for a link's name.
	others []string
}

var timeServices = []timeService{
	{
		program: "/lib/systemd/systemd-timesyncd", file: "/run/systemd/timesyncd.conf.d/netup.conf",
		head: "[Time]\n", line: "NTP=%s\n",
		reload: []string{"systemctl", "try-reload-or-restart", "--no-block", "systemd-timesyncd.service"},
		others: []string{"dhcpcd-LINK.dhcp.conf", "dhcpcd-LINK.dhcp6.conf", "01-dhclient.conf"},
	},
	{
		program: "/usr/sbin/chronyd", file: "/run/chrony-dhcp/netup.sources",
		line:   "server %s iburst\n",
		reload: []string{"chronyc", "reload", "sources"},
		others: []string{"LINK.sources"},
	},
}

// SetTimeServers replaces the servers that netup has given to systemd-timesyncd and chrony.
// The initramfs gives none: its files would outlast it, and another manager would not update them.
func (p *Publisher) SetTimeServers(servers []string) (err error) {
	if p.initramfs {
		return nil
	}
	servers = slices.DeleteFunc(slices.Clone(servers), func(s string) bool { return !isPlainWord(strings.ReplaceAll(s, ":", ".")) })
	for _, service := range timeServices {
		path, text := p.path(service.file), service.text(servers)
		if old, _ := os.ReadFile(path); string(old) == text || !p.exists(service.program) {
			continue
		}
		if failed := replaceOrRemove(path, text); failed != nil {
			err = errors.Join(err, fmt.Errorf("cannot publish the time servers: %w", failed))
			continue
		}
		// "Online" does not wait for this. A service that is not running reads the file when it starts.
		go func() { _ = p.run("", service.reload[0], service.reload[1:]...) }()
	}
	return err
}

func (s timeService) text(servers []string) string {
	if len(servers) == 0 {
		return ""
	}
	text := ownHeader + s.head
	for _, server := range servers {
		text += fmt.Sprintf(s.line, server)
	}
	return text
}

func replaceOrRemove(path, text string) error {
	if text == "" {
		return atomicfile.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text), 0o644)
}

// WithdrawTimeServers removes netup's time servers, for a DHCP client that follows it and gives its own.
func WithdrawTimeServers() (err error) {
	for _, service := range timeServices {
		err = errors.Join(err, atomicfile.Remove(service.file))
	}
	return err
}

// WithdrawClientsTimeServers removes those of a dhcpcd or dhclient that has ended, which nothing would update.
func WithdrawClientsTimeServers(link string) (err error) {
	for _, service := range timeServices {
		for _, name := range service.others {
			err = errors.Join(err, atomicfile.Remove(filepath.Join(filepath.Dir(service.file), strings.Replace(name, "LINK", link, 1))))
		}
	}
	return err
}
