package cmdline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func tree(t *testing.T, files map[string]string) (root string) {
	root = t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestSourcesJoinInOrder(t *testing.T) {
	text, problems := read(tree(t, map[string]string{
		"etc/cmdline.d/50-b.conf":        "b=\"open quote\r\n",
		"etc/cmdline.d/10-a.conf":        "a",
		"etc/cmdline.d/ignored.txt":      "x",
		"etc/cmdline":                    "\ufeffc\n",
		"proc/cmdline":                   "d e\n",
		"run/initramfs/cmdline.d/f.conf": "f",
	}))
	if want := []string{"a", "b=open quote", "c", "d", "e", "f"}; !slices.Equal(Words(text), want) || problems != nil {
		t.Errorf("got %q %v, want %q", Words(text), problems, want)
	}
}

func TestBadSourceCostsOnlyItself(t *testing.T) {
	root := tree(t, map[string]string{"proc/cmdline": "ip=dhcp", "etc/cmdline.d/folder.conf/x": ""})
	if err := os.Symlink("/dev/zero", filepath.Join(root, "etc/cmdline")); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(filepath.Join(root, "etc/cmdline.d/fifo.conf"), 0o600); err != nil {
		t.Fatal(err)
	}
	if text, problems := read(root); text != "ip=dhcp" || len(problems) != 2 {
		t.Errorf("got %q %v, want the kernel's line and two problems", text, problems)
	}
}

var twoNICs = IBFT{
	"ethernet0/mac": mac1, "ethernet0/flags": "1", "ethernet0/origin": "3", "ethernet0/ip-addr": "192.0.2.77",
	"ethernet1/mac": "02:00:5e:00:53:0b", "ethernet1/flags": "3", "ethernet1/origin": "1", "ethernet1/dhcp": "0.0.0.0",
	"ethernet1/ip-addr": "198.51.100.5", "ethernet1/subnet-mask": "255.255.255.128", "ethernet1/gateway": "198.51.100.1",
	"ethernet1/primary-dns": "198.51.100.53", "ethernet1/secondary-dns": "0.0.0.0", "ethernet1/vlan": "7",
	"target0/ip-addr": "192.0.2.9", "target1/ip-addr": "198.51.100.9", "target2/ip-addr": "0.0.0.0",
}

func TestIBFT(t *testing.T) {
	live, loading := tree(t, map[string]string{"initstate": "live\n"}), tree(t, map[string]string{"initstate": "coming\n"})
	none := readIBFT(t.TempDir(), live)
	files := map[string]string{"target0/chap-secret": "not for netup"}
	for name, text := range twoNICs {
		files[name] = text + "\n"
	}
	table := readIBFT(tree(t, files), live)
	if len(table) != len(twoNICs) {
		t.Errorf("read %v", table)
	}
	const whole = "02:00:5e:00:53:0b:; ibft1.7: vlan on 02:00:5e:00:53:0b, id 7, 198.51.100.5/25, gateway 198.51.100.1; " +
		mac1 + ": dhcp4; dns 198.51.100.53; boot device ibft1.7"
	for _, c := range []struct {
		args  string
		table IBFT
		want  string
	}{
		{"ip=ibft", table, whole},
		{"ip=fw rd.iscsi.ibft=1", table, whole},
		{"ip=eth3:ibft:9000", table, "eth3: mtu 9000, dhcp4"},
		{"ip=ibft", IBFT{"ethernet0/mac": mac1, "ethernet0/ip-addr": "2001:db8::5", "ethernet0/prefix-len": "56"}, mac1 + ": 2001:db8::5/56"},
		{"ip=ibft", IBFT{"ethernet0/mac": mac1, "ethernet0/ip-addr": "junk"}, "error"},
		{"ip=ibft root=dhcp6", nil, "network root; awaits the iBFT"},
		{"ip=ibft", readIBFT(t.TempDir(), loading), "awaits the iBFT"},
		{"ip=ibft", none, "warning"},
		{"ip=eth3:ibft", none, "eth3: " + on + "; warning"},
		{"ip=ibft rd.iscsi.firmware", table, whole + "; network root; targets 192.0.2.9 198.51.100.9; one is enough of 192.0.2.9 198.51.100.9"},
		{"ip=dhcp rd.iscsi.firmware", table, "*: dhcp4; network root"},
	} {
		if got := strings.Join(describe(parse(c.args, func() IBFT { return c.table })), "; "); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.args, got, c.want)
		}
	}
	parse("ip=dhcp rd.iscsi.ibft=0", func() IBFT {
		t.Error("the table was read unasked")
		return nil
	})
}
