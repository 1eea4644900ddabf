package resolve

import (
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/slices"
)

// maxServers is how many of resolv.conf's servers the C library uses.
const maxServers = 3

func (r Resolver) static(name string) (addrs []netip.Addr) {
	sameName := func(word string) bool {
		return strings.EqualFold(strings.TrimSuffix(word, "."), strings.TrimSuffix(name, "."))
	}
	for _, words := range lines(r.Hosts) {
		addr, err := netip.ParseAddr(words[0])
		if addr = addr.Unmap(); err == nil && r.Wants(addr) && slices.ContainsFunc(words[1:], sameName) {
			addrs = append(addrs, addr)
		}
	}
	return ordered(addrs)
}

// Wants reports whether the address is of a family that is not left out.
func (r Resolver) Wants(addr netip.Addr) bool { return addr.Is4() && !r.No4 || addr.Is6() && !r.No6 }

// configuration is what resolv.conf says.
type configuration struct {
	servers []netip.Addr
	search  []string
	// ndots is how many dots a name needs to be tried before the search list.
	ndots   int
	onlyTCP bool
}

func (r Resolver) configuration() configuration {
	conf := configuration{ndots: 1}
	for _, words := range lines(r.Conf) {
		switch words[0] {
		case "nameserver":
			if addr, err := netip.ParseAddr(words[1]); err == nil && len(conf.servers) < maxServers {
				conf.servers = append(conf.servers, addr)
			}
		case "search", "domain":
			conf.search = words[1:]
		case "options":
			for _, option := range words[1:] {
				if digits, ok := strings.CutPrefix(option, "ndots:"); ok {
					conf.ndots, _ = strconv.Atoi(digits) // The C library also reads nonsense as 0.
				}
				conf.onlyTCP = conf.onlyTCP || option == "use-vc"
			}
		}
	}
	if conf.search == nil {
		// The C library then searches the domain of the host's name.
		host, _ := os.Hostname()
		_, domain, _ := strings.Cut(host, ".")
		conf.search = []string{domain}
	}
	return conf
}

// lines returns the words of each line that has two or more. A file that cannot be read has none.
func lines(path string) (all [][]string) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) >= 2 {
			all = append(all, words)
		}
	}
	return all
}

// candidates returns the rooted names to try, in the C library's order.
func (c configuration) candidates(name string) (names []string) {
	if strings.HasSuffix(name, ".") {
		return []string{name}
	}
	for _, domain := range c.search {
		if domain = strings.Trim(domain, "."); domain != "" {
			names = append(names, name+"."+domain+".")
		}
	}
	if strings.Count(name, ".") >= c.ndots {
		return slices.Insert(names, 0, name+".")
	}
	return append(names, name+".")
}
