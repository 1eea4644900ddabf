package wireguard

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// The settings go by their order: each publicKey begins a peer, and those that follow are that peer's.
// A routeTable or a routeMetric before the first is for all.
const (
	privateKey     = "private_key"
	privateKeyFile = "private_key_file"
	listenPort     = "listen_port"
	mark           = "fwmark"
	routeTable     = "route_table"
	routeMetric    = "route_metric"

	publicKey        = "public_key"
	presharedKey     = "preshared_key"
	presharedKeyFile = "preshared_key_file"
	endpoint         = "endpoint"
	allowedIPs       = "allowed_ips"
	keepalive        = "persistent_keepalive"
)

// The values of routeTable, beside a number.
const tableOff, tableAuto, tableMain = "off", "auto", "main"

var keys = []kind.Key{
	{Kind: kindName, Names: []string{privateKey}, Secret: kind.Inline},
	{Kind: kindName, Names: []string{privateKeyFile}, Secret: kind.InFile},
	{Kind: kindName, Names: []string{listenPort}, Check: checkPort},
	{Kind: kindName, Names: []string{mark}, Check: checkNumber},
	{Kind: kindName, Names: []string{routeTable}, Check: checkTable},
	{Kind: kindName, Names: []string{routeMetric}, Check: checkNumber},
	{Kind: kindName, Names: []string{publicKey}, Check: decodeKey},
	{Kind: kindName, Names: []string{presharedKey}, Secret: kind.Inline},
	{Kind: kindName, Names: []string{presharedKeyFile}, Secret: kind.InFile},
	{Kind: kindName, Names: []string{endpoint}, Check: checkEndpoint},
	{Kind: kindName, Names: []string{allowedIPs}, Check: checkAllowed, List: true},
	{Kind: kindName, Names: []string{keepalive}, Check: checkPort},
}

// decodeKey quotes nothing in its error, since a private key may stand where a public one should.
func decodeKey(text string) (string, error) {
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) != kernel.KeySize {
		return "", errors.New(`it is not a key: one has 44 characters of base64, of which the last is "="`)
	}
	return string(key), nil
}

func checkPort(text string) (string, error)   { return checkUpTo(text, math.MaxUint16) }
func checkNumber(text string) (string, error) { return checkUpTo(text, math.MaxUint32) }

// checkUpTo returns a number in decimal. The words for none and for any are zero.
func checkUpTo(text string, most uint32) (string, error) {
	if strings.EqualFold(text, "off") || strings.EqualFold(text, "auto") {
		return "0", nil
	}
	n, err := value.Bits(text, most)
	return strconv.FormatUint(uint64(n), 10), err
}

// numberIn reads what checkUpTo has returned.
func numberIn(checked string) uint32 {
	n, _ := strconv.ParseUint(checked, 10, 32)
	return uint32(n)
}

func checkTable(text string) (string, error) {
	const kernelMain = 254
	if word := strings.ToLower(text); word == tableOff || word == tableAuto || word == tableMain {
		return word, nil
	}
	n, err := value.Int[uint32](text, 1, math.MaxUint32)
	if err != nil {
		return "", fmt.Errorf("%w, nor off, auto or main", err)
	}
	if n == kernelMain {
		return tableMain, nil
	}
	return text, nil
}

func checkEndpoint(text string) (string, error) {
	_, err := parseEndpoint(text)
	return text, err
}

func parseEndpoint(text string) (kind.Endpoint, error) {
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		return kind.Endpoint{}, fmt.Errorf("%s is not a host with a port; write vpn.example.com:51820, 192.0.2.1:51820 or [2001:db8::1]:51820", value.Quote(text))
	}
	e := kind.Endpoint{}
	if e.Port, err = value.Int[uint16](digits, 1, math.MaxUint16); err != nil {
		return e, err
	}
	if !strings.Contains(host, ":") && strings.Trim(host, "0123456789.") != "" {
		e.Name = host
		return e, value.Domain(host)
	}
	if e.Addr, err = value.Addr(host); err == nil && (e.Addr.IsUnspecified() || e.Addr.IsMulticast() || e.Addr.Is6() && e.Addr.IsLinkLocalUnicast()) {
		err = fmt.Errorf("%s is not a host that a route can lead to", value.Quote(host))
	}
	return e, err
}

func checkAllowed(text string) (string, error) {
	_, err := parseAllowed(text)
	return text, err
}

// parseAllowed drops the host part, as the kernel does.
func parseAllowed(text string) (netip.Prefix, error) {
	prefix, err := value.Prefix(text)
	return prefix.Masked(), err
}

// clamped returns a private key as the kernel holds it (RFC 7748, section 5).
func clamped(key string) model.Secret {
	b := []byte(key)
	b[0], b[kernel.KeySize-1] = b[0]&248, b[kernel.KeySize-1]&127|64
	return model.NewSecret(string(b))
}
