package takeover

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/dhcp"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const (
	// nodeSpecificID is the type of a client id that is an IAID and a DUID (RFC 4361).
	nodeSpecificID = 0xff
	iaidSize       = 4
	// leastLife is what a lease in use has left, whatever the wall clock says: it may have been set since.
	leastLife = time.Minute
	// dateLayout follows the day of the week, and is in UTC.
	dateLayout = "2006/01/02 15:04:05"
)

// clientFiles is all that decides a dhclient's lease and identity.
type clientFiles struct {
	link string
	mac  net.HardwareAddr
	// sendsDUID is dhclient's -i.
	sendsDUID             bool
	conf, leases, sibling statements
	// wall and now are one moment on the two clocks.
	wall time.Time
	now  clock.Instant
}

// lease returns a lease that is in force only if the link has its address.
func (c dhclient) lease(device net.Interface, present []address) (*proto.Lease, error) {
	read := func(path string) statements {
		text, _ := os.ReadFile(path) // dhclient does without each of them too
		return parseStatements(string(text))
	}
	files := clientFiles{
		link: c.link, mac: device.HardwareAddr, sendsDUID: slices.Contains(c.args, "-i"), wall: time.Now(), now: clock.Now(),
		conf:    read(c.option("-cf", "/etc/dhcp/dhclient.conf")),
		leases:  read(c.option("-lf", leaseFile(c.family, c.link))),
		sibling: read(c.option("-df", "")),
	}
	parse := [...]func() (*proto.Lease, error){model.IPv4: files.lease4, model.IPv6: files.lease6}[c.family]
	lease, err := parse()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(present, func(a address) bool { return a.Local == lease.Address().Addr() }) {
		lease = lease.Expired()
	}
	return lease, nil
}

// newest returns the link's last lease of that kind.
func (f clientFiles) newest(keyword string) statements {
	for _, s := range slices.Backward(f.leases) {
		if s.text() == keyword && string(s.block.last("interface").bytes()) == f.link {
			return s.block
		}
	}
	return nil
}

func (f clientFiles) duid() []byte {
	if duid := f.leases.last("default-duid").bytes(); duid != nil {
		return duid
	}
	return f.sibling.last("default-duid").bytes()
}

// clientID returns the option 61 that dhclient sends, which may be none.
func (f clientFiles) clientID() ([]byte, error) {
	send := []string{"send", "dhcp-client-identifier"}
	configured := f.conf.last("interface", strconv.Quote(f.link)).block.last(send...)
	if configured.words == nil {
		configured = f.conf.last(send...)
	}
	if len(configured.words) > 0 && configured.words[0] == "=" {
		configured.words = configured.words[1:]
	}
	switch echoed := f.newest("lease").last("option", send[1]).bytes(); {
	case configured.text() == "hardware":
		return slices.Concat([]byte{1}, f.mac), nil
	case configured.bytes() != nil:
		return configured.bytes(), nil
	case configured.words == nil && !f.sendsDUID:
		return nil, nil
	case configured.words == nil && f.duid() != nil:
		return slices.Concat([]byte{nodeSpecificID}, f.mac[len(f.mac)-iaidSize:], f.duid()), nil
	case echoed != nil:
		return echoed, nil
	}
	return nil, errors.New("neither dhclient.conf nor the lease file shows its client id")
}

func (f clientFiles) lease4() (*proto.Lease, error) {
	id, err := f.clientID()
	lease, block := &proto.Lease{ClientID: id, NoClientID: id == nil}, f.newest("lease")
	address := block.last("fixed-address").address()
	if !address.Is4() {
		return lease, err
	}
	option := func(name string) statement { return block.last("option", name) }
	bits, badMask := value.Netmask(option("subnet-mask").text(), 32)
	if badMask != nil {
		bits = 32 // as dhclient-script has set it
	}
	f.setTimes(lease, parseDate(block.last("expire").words))
	lease.Addresses = []proto.LeasedAddress{{Prefix: netip.PrefixFrom(address, bits), Preferred: lease.Expires, Valid: lease.Expires}}
	lease.Routes = routes(option("rfc3442-classless-static-routes"), option("routers").addresses())
	lease.Server = option("dhcp-server-identifier").address()
	lease.DNS, lease.NTP = option("domain-name-servers").addresses(), option("ntp-servers").addresses()
	lease.Search = domains(option("domain-search"))
	lease.Domain = cmp.Or(domains(option("domain-name"))...)
	lease.MTU = int(option("interface-mtu").number())
	return lease, err
}

func (f clientFiles) lease6() (*proto.Lease, error) {
	block := f.newest("lease6")
	option := func(name string) statement { return block.last("option", "dhcp6."+name) }
	lease := &proto.Lease{ClientID: option("client-id").bytes(), IAID: binary.BigEndian.Uint32(f.mac[len(f.mac)-iaidSize:])}
	if lease.ClientID == nil {
		lease.ClientID = f.duid()
	}
	association := block.last("ia-na")
	if iaid := association.bytes(); len(iaid) == iaidSize {
		lease.IAID = binary.BigEndian.Uint32(iaid)
	}
	held := association.block.last("iaaddr")
	if !held.address().Is6() {
		return lease, nil
	}
	var end time.Time
	if life := held.block.last("max-life").number(); life != math.MaxUint32 {
		end = time.Unix(held.block.last("starts").number()+life, 0)
	}
	f.setTimes(lease, end)
	lease.Addresses = []proto.LeasedAddress{{Prefix: netip.PrefixFrom(held.address(), 128), Preferred: lease.Expires, Valid: lease.Expires}}
	lease.ServerDUID, lease.DNS, lease.Search = option("server-id").bytes(), option("name-servers").addresses(), domains(option("domain-search"))
	return lease, nil
}

// setTimes makes the lease due for renewal at once, so that the server, and not the file, has the last word. A zero end is never.
func (f clientFiles) setTimes(lease *proto.Lease, end time.Time) {
	lease.Acquired, lease.Renew, lease.Rebind, lease.Expires = f.now, clock.Never, clock.Never, clock.Never
	if !end.IsZero() {
		renewAtOnce(lease, f.now, max(end.Sub(f.wall), leastLife))
	}
}

func renewAtOnce(lease *proto.Lease, now clock.Instant, left time.Duration) {
	lease.Renew, lease.Rebind, lease.Expires = now, now.Add(left/2), now.Add(left)
}

// parseDate returns the zero Time for "never", and a time long past for what it cannot read.
func parseDate(words []string) time.Time {
	switch {
	case len(words) == 1 && words[0] == "never":
		return time.Time{}
	case len(words) == 2 && words[0] == "epoch":
		return time.Unix(statement{words: words[1:]}.number(), 0)
	case len(words) == 3:
		if t, err := time.Parse(dateLayout, words[1]+" "+words[2]); err == nil {
			return t
		}
	}
	return time.Unix(0, 0)
}

// routes lets option 121 replace option 3.
func routes(classless statement, routers []netip.Addr) []model.Route {
	if given := dhcp.ReadSavedRoutes(numbers(classless.words, 10)); len(given) > 0 || len(routers) == 0 {
		return given
	}
	return []model.Route{{To: model.IPv4.Default(), Via: routers[0]}}
}

// domains drops what is not a domain, since the server chose the text.
func domains(s statement) (list []string) {
	for _, word := range s.words {
		for _, name := range strings.Fields(string(unquote(word))) {
			if value.Domain(name) == nil {
				list = append(list, strings.TrimSuffix(name, "."))
			}
		}
	}
	return list
}
