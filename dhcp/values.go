package dhcp

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const (
	// maxList bounds the servers, search domains and addresses of one lease.
	maxList = 16
	// maxText bounds a path, and maxRemark a server's explanation.
	maxText   = 1024
	maxRemark = 80
	maxName   = 255
)

// isHost reports whether an address could be another machine's.
func isHost(a netip.Addr) bool {
	if a.Is4() && a.As4()[0] == 0 {
		return false
	}
	return !a.Is4In6() && (a.IsGlobalUnicast() || a.IsLinkLocalUnicast())
}

// appendNew adds to a bounded list without repeats.
func appendNew[T comparable](list []T, v T) []T {
	if len(list) >= maxList || slices.Contains(list, v) {
		return list
	}
	return append(list, v)
}

// hosts reads a list of addresses of the given size, and leaves out those that no server can have.
func hosts(data []byte, size int) (list []netip.Addr) {
	for b := range slices.Chunk(data[:len(data)-len(data)%size], size) {
		if a, _ := netip.AddrFromSlice(b); isHost(a) {
			list = appendNew(list, a)
		}
	}
	return list
}

// text returns an option as text, or nothing if any of it is not printable. Some servers end it
// with NUL, and pad it with whatever their buffer held.
func text(data []byte) string {
	s, _, _ := strings.Cut(string(data), "\x00")
	if len(s) > maxText || !utf8.ValidString(s) || model.Printable(s) != s {
		return ""
	}
	return s
}

// remark returns a server's explanation, ready to follow a sentence.
func remark(data []byte) string {
	s := strings.TrimRight(string(data[:min(len(data), maxRemark)]), "\x00")
	if s == "" {
		return ""
	}
	return ": " + model.Printable(s)
}

// seconds reads a time from the first four bytes of an option. It returns zero if there are fewer.
func seconds(data []byte) time.Duration {
	if len(data) < 4 {
		return 0
	}
	return time.Duration(binary.BigEndian.Uint32(data)) * time.Second
}

// orElse returns the list, or the fallback if the list is empty.
func orElse[T comparable](list, fallback []T) []T {
	if len(list) == 0 {
		return fallback
	}
	return list
}

// domain returns a valid domain name without its final dot, or nothing.
func domain(s string) string {
	if value.Domain(s) != nil {
		return ""
	}
	return strings.TrimSuffix(s, ".")
}

// domainList reads names in the form of RFC 1035. A bad name costs only itself.
func domainList(data []byte) (list []string) {
	for at := 0; at < len(data); {
		var name string
		if name, at = domainAt(data, at); name != "" {
			list = appendNew(list, name)
		}
	}
	return list
}

// domainAt returns the name at an offset, and the offset of the next.
func domainAt(data []byte, at int) (name string, next int) {
	const pointer = 0xc0
	next = len(data)
	// Each pointer must lead before the one that led to it, so there is no loop.
	limit, jumped := at, false
	for jumps := 0; at < len(data) && jumps < maxName/2; {
		size := int(data[at])
		switch {
		case size == 0:
			if !jumped {
				next = at + 1
			}
			return domain(name), next
		case size >= pointer && at+1 < len(data):
			if !jumped {
				next, jumped = at+2, true
			}
			if at = (size-pointer)<<8 | int(data[at+1]); at >= limit {
				return "", next
			}
			limit = at
			jumps++
		case size > 63 || at+1+size > len(data) || len(name) > maxName:
			return "", next
		default:
			// A dot inside a label would make another name, so it is replaced by what no name has.
			name += strings.ReplaceAll(string(data[at+1:at+1+size]), ".", " ") + "."
			at += 1 + size
		}
	}
	return "", next
}
