package keyfile

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strings"

	"github.com/netup/netup/internal/core/machineid"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

const (
	// maxDHCPText leaves room for a type byte in one DHCP option.
	maxDHCPText = 254
	needsSecret = "it needs NetworkManager's secret key, so the lease may be another; write the identity that the server knows, as hex bytes"
)

// readDHCP reads what the clients send. They have one host name between them.
func (p *profile) readDHCP() {
	var d model.DHCPOptions
	v4, v6 := &p.families[model.IPv4], &p.families[model.IPv6]
	if o := cmp.Or(v4.text("dhcp-fqdn"), v4.text("dhcp-hostname"), v6.text("dhcp-hostname")); o.Value != "" && !p.failed(&o, value.Domain(o.Value)) {
		d.Hostname = o.Value
	}
	if sends4, sends6 := v4.sendsHostname(), v6.sendsHostname(); p.link.DHCP4 && !sends4 || p.link.Autoconfigures() && !sends6 && !p.link.DHCP4 {
		d.Hostname, d.NoHostname = "", true
	}
	d.VendorClass = p.dhcpText(v4.free("dhcp-vendor-class-identifier"))
	d.Identity[model.IPv6] = v6.readDUID()
	v4.readClientID(&d)
	if p.link.DHCP4 || p.link.Autoconfigures() {
		p.link.DHCPOptions = &d
	}
}

func (f *family) sendsHostname() bool {
	old := f.flag("dhcp-send-hostname-deprecated", true)
	if o := f.word("dhcp-send-hostname"); o.Value != "-1" {
		old = f.flag("dhcp-send-hostname", old)
	}
	stated := f.number("dhcp-send-hostname-v2", -1, 1, -1)
	return stated == 1 || stated < 0 && old
}

func (p *profile) dhcpText(o model.Option) string {
	if len(o.Value) > maxDHCPText {
		p.errorf(&o, "%s is longer than the %d bytes that DHCP can send", value.Quote(o.Value), maxDHCPText)
		return ""
	}
	return o.Value
}

// hexBytes returns nil unless the text is two or more bytes with colons between them.
func hexBytes(text string) (bytes []byte) {
	for _, pair := range strings.Split(text, ":") {
		b, err := hex.DecodeString(strings.Repeat("0", len(pair)%2) + pair)
		if err != nil || len(b) != 1 || !strings.Contains(text, ":") {
			return nil
		}
		bytes = append(bytes, b[0])
	}
	return bytes
}

// readIAID also reports whether the file states one.
func (f *family) readIAID() (id model.Identity, stated bool) {
	o := f.text("dhcp-iaid")
	switch bytes := hexBytes(o.Value); {
	case o.Value == "mac" || o.Value == "perm-mac":
		f.warnIfMACChanges(o)
		return id, true
	case len(bytes) == 4:
		return model.Identity{IAIDFrom: model.GivenIAID, IAID: binary.BigEndian.Uint32(bytes)}, true
	case o.Value == "stable":
		f.notApplied(&o, needsSecret)
	case o.Value != "" && o.Value != "ifname":
		n, err := value.Int[uint32](o.Value, 0, math.MaxUint32)
		if err == nil {
			return model.Identity{IAIDFrom: model.GivenIAID, IAID: n}, true
		}
		f.errorf(&o, "%v, nor mac, perm-mac or ifname", err)
	}
	return model.Identity{IAIDFrom: model.HashOfName}, o.Value == "ifname"
}

func (f *family) warnIfMACChanges(o model.Option) {
	if o.Value == "perm-mac" && (f.link.RandomMAC || !f.link.MAC.IsZero()) {
		f.notApplied(&o, "netup uses the MAC that cloned-mac-address gives; write the identity as hex bytes")
	}
}

// machineID is empty in an initramfs, whose own need not be that of the system.
func (r *reader) machineID() string {
	if r.host.Initramfs {
		return ""
	}
	return r.host.MachineID
}

func (f *family) readDUID() model.Identity {
	id, stated := f.readIAID()
	o := f.text("dhcp-duid")
	const shortest, longest = 3, 130
	switch bytes := hexBytes(o.Value); {
	case o.Value == "ll":
		id.DUID, id.WithMAC = model.LinkLayerDUID, true
		return id
	case len(bytes) >= shortest && len(bytes) <= longest:
		id.DUID = string(bytes)
		return id
	case o.Value == "llt" || o.Value == "stable-ll" || o.Value == "stable-llt" || o.Value == "stable-uuid":
		if f.link.Autoconfigures() {
			f.notApplied(&o, needsSecret)
		}
	case o.Value != "" && o.Value != "lease":
		f.errorf(&o, "%s is neither ll, lease, nor %d to %d hex bytes with colons between them", value.Quote(o.Value), shortest, longest)
	}
	if id.DUID, id.Yields = machineid.UUIDDUID(f.machineID()), !stated; id.DUID == "" {
		id.DUID, id.WithMAC = model.LinkLayerDUID, true
	}
	return id
}

func (f *family) readClientID(d *model.DHCPOptions) {
	id, stated := f.readIAID()
	o := f.free("dhcp-client-id")
	switch text := f.dhcpText(o); text {
	case "":
	case "none":
		d.NoClientID = true
	case "mac", "perm-mac":
		f.warnIfMACChanges(o)
		d.Identity[model.IPv4].WithMAC = true
	case "stable":
		f.notApplied(&o, needsSecret)
	case "duid":
		if id.DUID = machineid.DUID(f.machineID()); id.DUID != "" {
			d.Identity[model.IPv4] = id
		}
	case "ipv6-duid":
		v6 := d.Identity[model.IPv6]
		if v6.Yields = false; stated {
			v6.IAID, v6.IAIDFrom = id.IAID, id.IAIDFrom
		}
		d.Identity[model.IPv4] = v6
	default:
		if d.ClientID = hexBytes(text); d.ClientID == nil {
			d.ClientID = append([]byte{0}, text...)
		}
	}
}
