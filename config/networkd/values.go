package networkd

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// parseBool also takes the first letters of yes, no, true and false.
func parseBool(s string) (bool, error) {
	if len(s) == 1 && strings.Contains("yYtTnNfF", s) {
		return strings.Contains("yYtT", s), nil
	}
	return value.Bool(s)
}

func yesNo(on bool) string {
	if on {
		return "yes"
	}
	return "no"
}

// parseNumber reads 0x10 as hex and 010 as octal, as systemd does.
func parseNumber(s string, most uint32) (uint32, error) {
	n, err := strconv.ParseUint(s, 0, 32)
	if err != nil || n > uint64(most) || strings.Contains(s, "_") {
		return 0, fmt.Errorf("%s is not a whole number from 0 to %d", value.Quote(s), most)
	}
	return uint32(n), nil
}

// cutNumber splits a decimal number from what follows it.
func cutNumber(s string) (n float64, rest string, ok bool) {
	rest = strings.TrimLeft(s, "0123456789.")
	n, err := strconv.ParseFloat(s[:len(s)-len(rest)], 64)
	return n, strings.TrimSpace(rest), err == nil
}

func parseMTU(s string) (int, error) {
	const least = 68
	n, unit, ok := cutNumber(s)
	switch unit {
	case "K":
		n *= 1 << 10
	case "M":
		n *= 1 << 20
	default:
		ok = ok && (unit == "" || unit == "B")
	}
	if !ok || n < least || n > math.MaxInt32 {
		return 0, fmt.Errorf("%s is not a number of bytes from %d up, such as 1500 or 9K", value.Quote(s), least)
	}
	return int(n), nil
}

var timeUnits = []struct {
	names string
	size  time.Duration
}{
	{"us usec", time.Microsecond}, {"ms msec", time.Millisecond}, {"s sec second seconds", time.Second},
	{"m min minute minutes", time.Minute}, {"h hr hour hours", time.Hour}, {"d day days", 24 * time.Hour}, {"w week weeks", 7 * 24 * time.Hour},
}

// parseTime reads a sum such as "1min 30s". A number with no unit is in seconds.
func parseTime(s string) (time.Duration, error) {
	var sum float64
	for rest := s; rest != ""; {
		n, after, ok := cutNumber(rest)
		rest = strings.TrimLeft(after, "abcdefghijklmnopqrstuvwxyz")
		name, size := after[:len(after)-len(rest)], time.Duration(0)
		for _, unit := range timeUnits {
			if hasWord(unit.names, name) || name == "" && unit.size == time.Second {
				size = unit.size
			}
		}
		if sum, rest = sum+n*float64(size), strings.TrimSpace(rest); !ok || size == 0 || sum >= math.MaxInt64 {
			return 0, fmt.Errorf("%s is not a time, such as 100ms, 2 or 5min", value.Quote(s))
		}
	}
	return time.Duration(math.Round(sum)), nil
}

// parseOwnMAC reads an address that a link can have.
func parseOwnMAC(s string) (model.MAC, error) {
	mac, err := model.ParseMAC(s)
	if err == nil && mac.IsZero() {
		err = fmt.Errorf("%s cannot be a link's address; remove the line", value.Quote(s))
	}
	mac[0] &^= 1 // networkd clears the multicast bit too.
	return mac, err
}

// parsePrefix keeps the host bits. An address with no length is a host.
func parsePrefix(s string) (netip.Prefix, error) {
	if s == "default" {
		return netip.Prefix{}, errors.New(`"default" is not a prefix; write 0.0.0.0/0 or ::/0`)
	}
	text, length, hasLength := strings.Cut(s, "/")
	addr, err := value.Addr(text)
	if err != nil {
		return netip.Prefix{}, err
	}
	bits := addr.BitLen()
	if hasLength {
		if bits, err = value.Int(length, 0, bits); err != nil {
			return netip.Prefix{}, fmt.Errorf("%s is not one address with a prefix length from 0 to %d", value.Quote(s), addr.BitLen())
		}
	}
	return netip.PrefixFrom(addr, bits), nil
}

// prefix returns the zero Prefix if the key is not there.
func (s *section) prefix(key string) (p netip.Prefix) {
	s.parse(key, func(text string) (err error) { p, err = parsePrefix(text); return err })
	return p
}

// readTableNames takes RouteTable=NAME:NUMBER from networkd.conf, and reports that file's faults.
func (r *reader) readTableNames() {
	r.tables = map[string]int{}
	v := &view{r, r.global, &model.Link{}}
	s := v.merged("Network")
	for _, o := range s.words("RouteTable") {
		name, number, _ := strings.Cut(o.Value, ":")
		if n, err := value.Int[uint32](number, 1, math.MaxUint32); err != nil {
			s.fail(&o, fmt.Errorf("%s is not NAME:NUMBER, such as storage:100", value.Quote(o.Value)))
		} else {
			r.tables[name] = int(n)
		}
	}
	for _, key := range []string{"IPv4Forwarding", "IPv6Forwarding"} {
		if s.flag(key, false) {
			v.warnf(new(s.last(key).Pos), "%s is not applied; %s", written(new(s.last(key))), useSysctl)
		}
	}
	v.reportFaults()
}

func (r *reader) tableNamed(name string) (uint32, error) {
	if number, known := r.tables[name]; known {
		return uint32(number), nil
	}
	return 0, fmt.Errorf("no table is named %s; write its number, or name it with RouteTable= in networkd.conf", value.Quote(name))
}

// table reads one that routes may go in, and reports whether the key is there.
func (s *section) table(key string) (table uint32, stated bool) {
	line := s.parse(key, func(text string) (err error) {
		table, err = iproute.Context{Table: s.tableNamed}.RouteTable(text)
		return err
	})
	return table, line.Name != ""
}
