package tunnel

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// The rows have no attribute, since that depends on the driver.
var (
	flag = setting.Bool[uint8]()

	mode  = setting.Row("mode", "tunnel-mode gre-mode mode", 0, setting.Type{Parse: parseMode}, "any")
	local = setting.Row("local", "tunnel-local gre-local local", 0, setting.Type{Parse: parseEnd}, "")
	// localFrom is a link whose address of the moment is the local end. unbound says that the parent is only that link.
	localFrom = setting.Row("local_from", "tunnel-local-dev", 0, setting.Type{Parse: parseLink}, "")
	unbound   = setting.Row("unbound", "", 0, flag, "")
	remote    = setting.Row("remote", "tunnel-remote tunnel-endpoint gre-remote endpoint", 0, setting.Type{Parse: parseEnd}, "")

	key         = setting.Row("key", "tunnel-key gre-key key", 0, setting.Type{Parse: parseKey}, "0")
	inKey       = setting.Row("ikey", "tunnel-ikey", 0, key.Type, "0")
	outKey      = setting.Row("okey", "tunnel-okey", 0, key.Type, "0")
	checksum    = setting.Row("csum", "tunnel-csum", 0, flag, "no")
	inChecksum  = setting.Row("icsum", "tunnel-icsum", 0, flag, "no")
	outChecksum = setting.Row("ocsum", "tunnel-ocsum", 0, flag, "no")
	sequence    = setting.Row("seq", "tunnel-seq", 0, flag, "no")
	inSequence  = setting.Row("iseq", "tunnel-iseq", 0, flag, "no")
	outSequence = setting.Row("oseq", "tunnel-oseq", 0, flag, "no")
	flagList    = setting.Row("flags", "gre-flags", 0, setting.Type{Parse: parseFlags, MaxWords: 16}, "")

	encap       = setting.Row("encap", "tunnel-encap", 0, setting.Choice[uint16]("none", "fou", "gue"), "none")
	encapSource = setting.Row("encap_sport", "tunnel-encap-sport", 0, numberOr("auto", 0, math.MaxUint16), "auto")
	encapPort   = setting.Row("encap_dport", "tunnel-encap-dport", 0, setting.Port(), "")

	ttl        = setting.Row("ttl", "tunnel-ttl tunnel-hoplimit gre-ttl ttl", 0, numberOr("inherit", 0, math.MaxUint8), "inherit")
	tos        = setting.Row("tos", "tunnel-tos tos", 0, numberOr("inherit", inheritTOS, math.MaxUint8), "0")
	pathMTU    = setting.Row("pmtudisc", "tunnel-pmtudisc", 0, flag, "yes")
	ignoreDF   = setting.Row("ignore_df", "tunnel-ignore-df", 0, flag, "no")
	encapLimit = setting.Row("encap_limit", "tunnel-encaplimit encaplimit", 0, numberOr("none", special, math.MaxUint8), "4")
	flowLabel  = setting.Row("flowlabel", "tunnel-flowlabel", 0, numberOr("inherit", special, 1<<20-1), "0")
	mark       = setting.Row("fwmark", "tunnel-fwmark", 0, numberOr("off", 0, math.MaxUint32), "off")

	// tunable are the options that change with no loss of traffic.
	tunable    = []*setting.Option{ttl, tos, pathMTU, ignoreDF, encapLimit, flowLabel, mark}
	allOptions = append([]*setting.Option{
		mode, local, localFrom, unbound, remote, key, inKey, outKey, checksum, inChecksum, outChecksum, sequence, inSequence, outSequence, flagList, encap, encapSource, encapPort,
	}, tunable...)
)

const (
	// inheritTOS is the kernel's way to say that the outer packet takes the TOS of the inner one.
	inheritTOS = 1
	// special stands for a word that the kernel takes as a flag beside the number.
	special = math.MaxUint32
)

func isTunable(o *setting.Option) bool { return slices.Contains(tunable, o) }

// numberOr is a decimal or hexadecimal number, or a word that stands for one.
func numberOr(word string, meaning, most uint32) setting.Type {
	return setting.Type{Parse: func(s string) (string, error) {
		if strings.EqualFold(s, word) {
			return kernel.Number(meaning), nil
		}
		n, err := value.Bits(s, most)
		if err != nil {
			return "", fmt.Errorf("%w, nor %q", err, word)
		}
		return kernel.Number(n), nil
	}}
}

// modes are the words of "ip tunnel" and "ip link", with the kind that each asks for, and for an ip6tnl what it carries.
var modes = []struct {
	word, kind string
	protocol   uint8
}{
	{"gre", "gre", 0}, {"gretap", "gretap", 0}, {"ipip", "ipip", 0}, {"sit", "sit", 0}, {"ip6ip", "sit", 0},
	{"ip6gre", "ip6gre", 0}, {"ip6gretap", "ip6gretap", 0},
	{"ip6ip6", "ip6tnl", unix.IPPROTO_IPV6}, {"ipip6", "ip6tnl", unix.IPPROTO_IPIP}, {"ip4ip6", "ip6tnl", unix.IPPROTO_IPIP}, {"any", "ip6tnl", 0}, {"ip6tnl", "ip6tnl", 0},
}

// findMode returns the place of a word among the modes, or -1.
func findMode(s string) int {
	for i := range modes {
		if strings.EqualFold(modes[i].word, s) {
			return i
		}
	}
	return -1
}

func parseMode(s string) (string, error) {
	words := make([]string, len(modes))
	for i := range modes {
		words[i] = modes[i].word
	}
	i, err := value.Choice(s, words...)
	return kernel.Number(modes[i].protocol), err
}

// parseEnd returns an address as the kernel holds it, and "" for any. It takes one that was copied with its prefix length.
func parseEnd(s string) (string, error) {
	if p, err := netip.ParsePrefix(s); err == nil {
		s = p.Addr().String()
	}
	addr, err := value.Addr(s)
	if addr.IsUnspecified() || strings.EqualFold(s, "any") {
		return "", nil
	}
	if err != nil && strings.Trim(s, "0123456789.") != "" && value.Domain(s) == nil {
		err = fmt.Errorf("%s is not an IP address, and a tunnel's end is not looked up; write the address", value.Quote(s))
	}
	return string(addr.AsSlice()), err
}

func parseLink(s string) (string, error) { return s, value.LinkName(s) }

// parseKey returns a GRE key in network order. It only tells tunnels apart, and is no secret.
func parseKey(s string) (string, error) {
	if addr, err := netip.ParseAddr(s); err == nil && addr.Is4() {
		return string(addr.AsSlice()), nil
	}
	n, err := value.Bits(s, math.MaxUint32)
	if err != nil {
		return "", fmt.Errorf("%w, nor four numbers with dots", err)
	}
	return string(binary.BigEndian.AppendUint32(nil, n)), nil
}

var flagWords = []string{"pmtudisc", "ignore-df", "csum", "icsum", "ocsum", "seq", "iseq", "oseq"}

// flagMeaning returns the option that a flag of "ip link" stands for, or nil, and its value.
func flagMeaning(word string) (*setting.Option, string) {
	word, off := strings.CutPrefix(word, "no")
	i := slices.Index(flagWords, word)
	if i < 0 {
		return nil, ""
	}
	return []*setting.Option{pathMTU, ignoreDF, checksum, inChecksum, outChecksum, sequence, inSequence, outSequence}[i], fmt.Sprint(!off)
}

func parseFlags(s string) (string, error) {
	for _, word := range value.Words(s) {
		if o, _ := flagMeaning(word); o == nil {
			return "", fmt.Errorf(`%s is not one of %s, with or without "no" before it`, value.Quote(word), strings.Join(flagWords, ", "))
		}
	}
	return s, nil
}
