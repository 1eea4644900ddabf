package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const longForm = "ADDR:SERVER:GW:MASK:HOST:IFACE:METHOD"

// ipFields is an ip= of any form, cut into the fields of the long one.
type ipFields struct {
	address, server, gateway, mask, host, iface, method string
	tail                                                fields
}

// ip is a checked ip=.
type ip struct {
	arg *argument
	// link is empty when the argument names none.
	link            string
	methods         method
	address         netip.Prefix
	server, gateway netip.Addr
	host            string
	clientID        []byte
	mtu             int
	mac             model.MAC
	dns, ntp        []netip.Addr
}

// parseIP fails for a fault in the link, the address, the gateway or the method. A fault in
// another field is reported, and costs only that field.
func (p *parser) parseIP(a *argument) (*ip, error) {
	f := p.recognise(a)
	if a.link = cmp.Or(p.bootIF, model.EveryNICName); f.iface != "" {
		a.link = p.nameIfAny(f.iface)
	}
	in, err := p.checkIP(a, f)
	if first, _, _ := strings.Cut(a.value, ":"); err != nil && len(first) == 4 && madeOf(first, hexDigits) {
		err = fmt.Errorf("%w; an IPv6 address goes in brackets, as in ip=[2001:db8::5]::[2001:db8::1]:64::eth0:none", err)
	}
	return in, err
}

func (p *parser) recognise(a *argument) ipFields {
	f := split(a.value).withMAC(0)
	first := f[0]
	switch {
	case len(f) == 1 && meantAsMethod(first):
		return ipFields{method: first}
	case len(f) == 1 && addressLike(first) && first[0] != '[':
		return p.anaconda(first)
	case len(f) == 1 && !addressLike(first):
		if _, isMAC := parseMAC(first); !isMAC && first != bootIF && value.LinkName(first) == nil {
			p.warn(a, "%s is not a method, so it is taken for the name of a NIC%s", value.Quote(first),
				cmp.Or(methodHint(first), "; write ip="+first+":on to say so"))
		}
		return ipFields{iface: first}
	case first != "" && !addressLike(first) || meantAsMethod(f.at(1)):
		return ipFields{iface: first, method: f.at(1), tail: f.from(2)}
	}
	f = f.withMAC(5)
	return ipFields{f.at(0), f.at(1), f.at(2), f.at(3), f.at(4), f.at(5), f.at(6), f.from(7)}
}

// anaconda completes a lone address from the arguments that old installers put beside it.
func (p *parser) anaconda(address string) ipFields {
	f := ipFields{
		address: address,
		mask:    p.args.last("netmask").value,
		gateway: p.args.last("gateway").value,
		host:    p.args.last("hostname").value,
		iface:   p.args.last("ksdevice").value,
		tail:    fields{p.args.last("mtu").value},
	}
	if f.iface == "link" || strings.EqualFold(f.iface, bootIF) {
		f.iface = ""
	}
	return f
}

func (p *parser) checkIP(a *argument, f ipFields) (in *ip, err error) {
	in = &ip{arg: a}
	if in.address, err = parseAddress(f.address, f.mask); err != nil {
		return nil, err
	}
	if in.gateway, err = parseGateway(f.gateway, in.address.Addr()); err != nil {
		return nil, err
	}
	if in.methods, in.clientID, err = parseMethods(f.method); err != nil {
		return nil, err
	}
	if f.iface != "" {
		if in.link, err = p.linkName("interface", f.iface); err != nil {
			return nil, err
		}
	}
	in.settleMethods()
	if in.methods.has(methodBOOTP) {
		p.warn(a, "netup has no BOOTP or RARP, and uses DHCP for %s", value.Quote(f.method))
	}
	if in.methods.has(methodLink4) {
		p.warn(a, "netup makes no IPv4 link-local address, only the IPv6 one; write link6")
	}
	if methodNamed(f.iface) != 0 || addressLike(f.iface) {
		p.warn(a, "%s is taken for the name of a NIC; is a colon missing? The fields are %s", value.Quote(f.iface), longForm)
	}
	in.server, err = parseHost("server", f.server)
	p.fail(a, err)
	p.fail(a, in.readHost(f.host))
	p.readTail(in, f.tail)
	return in, nil
}

func (in *ip) settleMethods() {
	switch {
	case in.methods == 0 && in.address.IsValid():
		in.methods = methodStatic
	case in.methods == 0:
		in.methods = methodOn
	case in.address.Addr().Is4():
		in.methods &^= methodOn4
	}
}

// clears reports whether the argument only says "off". One with any other field is there for that field.
func (in *ip) clears() bool {
	return in.methods == methodOff && !in.address.IsValid() && !in.gateway.IsValid() && !in.server.IsValid() &&
		in.host == "" && in.mtu == 0 && in.mac.IsZero() && in.dns == nil && in.ntp == nil
}

func (in *ip) readHost(host string) error {
	if host == "" {
		return nil
	}
	if err := value.Domain(host); err != nil {
		return fmt.Errorf("host name: %w", err)
	}
	in.host = host
	return nil
}

// readTail reads [MTU][:MAC] or [DNS1][:DNS2[:NTP]].
func (p *parser) readTail(in *ip, tail fields) {
	if slices.ContainsFunc(tail, addressLike) {
		p.fail(in.arg, tail.endAt(3, "DNS1:DNS2:NTP after the method"))
		in.dns = p.hosts(in.arg, "name server", tail.at(0), tail.at(1))
		in.ntp = p.hosts(in.arg, "NTP server", tail.at(2))
		return
	}
	if _, isMAC := parseMAC(tail.String()); isMAC {
		tail = fields{"", tail.String()}
	}
	var err error
	in.mtu, err = parseMTU(tail.at(0))
	p.fail(in.arg, err)
	if text := tail.from(1).String(); text != "" {
		p.fail(in.arg, in.readMAC(text))
	}
}

func (in *ip) readMAC(text string) error {
	mac, err := model.ParseMAC(unbracket(text))
	if err != nil {
		return err
	}
	if !mac.IsUnicast() {
		return errors.New(value.Quote(text) + " is a multicast or empty MAC address, which a link cannot have")
	}
	in.mac = mac
	return nil
}

// hosts returns the addresses that are well formed, and reports the others.
func (p *parser) hosts(a *argument, what string, texts ...string) (list []netip.Addr) {
	for _, text := range texts {
		host, err := parseHost(what, text)
		if p.fail(a, err); host.IsValid() {
			list = append(list, host)
		}
	}
	return list
}
