package systemd

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/linux/atomicfile"
)

const (
	leaseDir = "/run/systemd/netif/leases"
	// leaseHeader tells netup's files from those of systemd-networkd.
	leaseHeader = "# Written by netup.\n"
)

// ExportLeases writes the DHCPv4 lease of each link index in systemd-networkd's form, and removes
// the other files that netup wrote.
func ExportLeases(leases map[int]*proto.Lease) error {
	if err := exportLeases(leaseDir, leases); err != nil {
		return fmt.Errorf("cannot export leases: %w", err)
	}
	return nil
}

func exportLeases(dir string, leases map[int]*proto.Lease) (err error) {
	want := map[string]string{}
	for index, lease := range leases {
		if lease != nil && len(lease.Addresses) > 0 {
			want[strconv.Itoa(index)] = leaseText(lease)
		}
	}
	entries, _ := os.ReadDir(dir) // it is made with the first lease
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		old, _ := os.ReadFile(path)
		if text, wanted := want[entry.Name()]; wanted && text == string(old) {
			delete(want, entry.Name())
		} else if !wanted && strings.HasPrefix(string(old), leaseHeader) {
			err = cmp.Or(err, os.Remove(path))
		}
	}
	if len(want) > 0 {
		if failed := os.MkdirAll(dir, 0o755); failed != nil {
			return errors.Join(err, failed)
		}
	}
	for name, text := range want {
		err = cmp.Or(err, atomicfile.Write(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return err
}

// leaseText leaves values unquoted, as the readers expect. So it drops a value that a shell would not read as text.
func leaseText(l *proto.Lease) string {
	prefix := l.Addresses[0].Prefix
	var routers []netip.Addr
	for _, route := range l.Routes {
		if route.To == model.IPv4.Default() {
			routers = append(routers, route.Via)
		}
	}
	var b strings.Builder
	b.WriteString(leaseHeader)
	for _, field := range [][2]string{
		{"ADDRESS", prefix.Addr().String()},
		{"NETMASK", model.Netmask(prefix).String()},
		{"ROUTER", addresses(routers...)},
		{"SERVER_ADDRESS", addresses(l.Server)},
		{"NEXT_SERVER", addresses(l.NextServer)},
		{"DNS", addresses(l.DNS...)},
		{"NTP", addresses(l.NTP...)},
		{"DOMAINNAME", plain(l.Domain)},
		{"HOSTNAME", plain(l.Hostname)},
		{"ROOT_PATH", plain(l.RootPath)},
		{"CLIENTID", hex.EncodeToString(l.ClientID)},
		{"OPTION_245", hex.EncodeToString(l.AzureEndpoint.AsSlice())},
	} {
		if field[1] != "" {
			b.WriteString(field[0] + "=" + field[1] + "\n")
		}
	}
	return b.String()
}

func addresses(list ...netip.Addr) string {
	var words []string
	for _, a := range list {
		if a.IsValid() {
			words = append(words, a.String())
		}
	}
	return strings.Join(words, " ")
}

func plain(text string) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/,=@+"
	if strings.Trim(text, allowed) != "" {
		return ""
	}
	return text
}
