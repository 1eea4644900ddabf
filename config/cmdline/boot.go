package cmdline

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const (
	defaultDHCPTimeout = 90 * time.Second
	// forever is the time from which a limit counts as none. It keeps the sums below from overflowing.
	forever = 365 * 24 * time.Hour
)

func (p *parser) readBoot() {
	boot := &p.config.Boot
	for _, a := range p.roots() {
		if network, host := parseRoot(a.value, boot.Server); network || strings.HasPrefix(a.word, "netroot=") {
			boot.NetRoot = true
			if strings.HasPrefix(a.value, "iscsi:") {
				p.addPortal(host)
			} else {
				p.addTarget(host)
			}
		}
	}
	p.readOlderRoots()
	p.readOtherPortals()
	boot.NeedNet = boot.NetRoot || p.args.boolean("rd.neednet", false)

	// The URL stays on the line in later boots, when Ignition no longer runs and the server may be gone.
	if p.args.boolean("ignition.firstboot", false) || p.args.boolean("flatcar.first-boot", false) || p.args.boolean("coreos.first-boot", false) {
		p.addTarget(urlHost(p.args.last("ignition.config.url", "flatcar.config.url", "coreos.config.url").value))
	}
	p.addTarget(urlHost(p.args.last("coreos.live.rootfs-url").value))
	boot.Targets, boot.Portals = list.Unique(boot.Targets), list.Unique(boot.Portals)
	p.readTimeouts()
}

// roots returns root= and each netroot=, which share their forms.
func (p *parser) roots() []*argument {
	return slices.DeleteFunc(append([]*argument{p.args.last("root")}, p.args["netroot"]...),
		func(a *argument) bool { return a.value == "" })
}

// readOlderRoots reads the keys of the kernel and of initramfs-tools.
func (p *parser) readOlderRoots() {
	boot := &p.config.Boot
	if nfs := p.args.last("nfsroot").value; nfs != "" || p.args.last("boot").value == "nfs" {
		boot.NetRoot = true
		p.addTarget(nfsHost(nfs, boot.Server))
	} else if p.args.last("root").value == "/dev/nfs" {
		p.addTarget(nfsHost("", boot.Server))
	}
	if iscsi := p.args.last("iscsiroot").value; iscsi != "" {
		boot.NetRoot = true
		p.addPortal(iscsiHost(iscsi))
	}
	if nbd := p.args.last("nbdroot").value; nbd != "" {
		boot.NetRoot = true
		if host := split(nbd)[0]; nbd != "dhcp" {
			p.addTarget(host[:strings.IndexAny(host+"/", "/,")])
		}
	}
	boot.NetRoot = boot.NetRoot || p.args.boolean("rd.iscsi.firmware", false)
}

// readOtherPortals finds the iSCSI servers that no root names.
func (p *parser) readOtherPortals() {
	// open-iscsi's script for initramfs-tools does nothing without the name.
	if p.args.last("iscsi-target-name").value != "" {
		p.addPortal(p.args.last("iscsi-target-ip").value)
	}
	// Otherwise the table may be that of an adapter with a network stack of its own, and the kernel needs no route.
	if p.fromIBFT && p.args.boolean("rd.iscsi.firmware", false) {
		for _, host := range p.ibft().portals() {
			p.addPortal(host)
		}
	}
}

// parseRoot says whether a root is on the network, and on which host if the arguments tell.
func parseRoot(root string, bootServer netip.Addr) (network bool, host string) {
	scheme, rest, _ := strings.Cut(root, ":")
	switch scheme {
	case "dhcp", "dhcp6", "/dev/nfs":
		return root == scheme, ""
	case "nfs", "nfs4":
		return true, nfsHost(strings.TrimPrefix(rest, "//"), bootServer)
	case "iscsi":
		return true, iscsiHost(rest)
	case "nbd":
		return true, split(rest)[0]
	case "cifs":
		host, _, _ = strings.Cut(iscsiHost(strings.TrimPrefix(rest, "//")), "/")
		return true, host
	case "live", "squash":
		root = rest
	default:
		if f := split(root); addressLike(f[0]) && strings.HasPrefix(f.at(1), "/") {
			return true, f[0]
		}
		if strings.HasPrefix(root, "/") && !strings.HasPrefix(root, "/dev/") {
			return true, nfsHost(root, bootServer)
		}
	}
	return isURL(root), urlHost(root)
}

// nfsHost reads [SERVER:]PATH. Without a server, it is the one in ip=.
func nfsHost(s string, bootServer netip.Addr) string {
	host, _, _ := strings.Cut(split(s)[0], "/")
	switch {
	case host != "" && host != s && host[0] != ',':
		return host
	case bootServer.IsValid():
		return bootServer.String()
	}
	return ""
}

// iscsiHost reads [USER:PASSWORD@]HOST:...
func iscsiHost(s string) string { return split(s[strings.LastIndex(s, "@")+1:])[0] }

func isURL(s string) bool {
	scheme, _, found := strings.Cut(s, "://")
	return found && slices.Contains([]string{"http", "https", "ftp", "tftp"}, scheme)
}

// urlHost leaves out s3:// and the like, whose "host" is a bucket.
func urlHost(s string) string {
	if !isURL(s) {
		return ""
	}
	_, host, _ := strings.Cut(s, "://")
	host = host[:strings.IndexAny(host+"/", "/?#")]
	host = host[strings.LastIndex(host, "@")+1:]
	if port := strings.LastIndex(host, ":"); port > strings.LastIndex(host, "]") {
		host = host[:port]
	}
	return strings.Replace(unbracket(host), "%25", "%", 1)
}

// addTarget skips what is no host. The program that owns the argument reports that.
func (p *parser) addTarget(host string) {
	if host = unbracket(host); isHost(host) {
		p.config.Boot.Targets = append(p.config.Boot.Targets, host)
	}
}

func (p *parser) addPortal(host string) {
	if host = unbracket(host); isHost(host) {
		p.addTarget(host)
		p.config.Boot.Portals = append(p.config.Boot.Portals, host)
	}
}

func isHost(s string) bool {
	if a, err := value.Addr(s); err == nil {
		return !a.IsUnspecified()
	}
	return s != "" && value.Domain(s) == nil
}

// readTimeouts sets a limit only for the arguments that say when to give up on DHCP. People set the
// others to make a provider wait longer, and netup waits for those steps anyway.
func (p *parser) readTimeouts() {
	timeouts := map[string]time.Duration{}
	for _, step := range []string{"iflink", "carrier", "dhcp", "ip-required", "ifup", "route", "ipv6dad", "ipv6auto"} {
		p.only(func(a *argument) error {
			d, err := parseTimeout(a.value)
			if err == nil {
				timeouts[step] = d
			}
			return err
		}, "rd.net.timeout."+step)
	}
	tries := 0
	p.only(func(a *argument) (err error) {
		tries, err = value.Int(a.value, 0, 1<<31-1)
		return err
	}, "rd.net.dhcp.retry")

	if d, ok := timeouts["ip-required"]; ok {
		p.config.Boot.SecondFamily = max(d, time.Millisecond) // zero would mean "not set"
	}
	each, given := timeouts["dhcp"]
	if !given && tries > 0 {
		each = defaultDHCPTimeout
	}
	if tries = cmp.Or(tries, 1); each > 0 && time.Duration(tries) < forever/each {
		if limit := timeouts["iflink"] + timeouts["carrier"] + each*time.Duration(tries); limit < forever {
			p.config.Boot.Limit = limit
		}
	}
}

func parseTimeout(s string) (time.Duration, error) {
	if s == "infinity" {
		return forever, nil
	}
	d, err := value.Seconds(s, 0, (1<<32)*time.Second)
	if err != nil {
		return 0, fmt.Errorf("%w, or infinity", err)
	}
	return min(d, forever), nil
}
