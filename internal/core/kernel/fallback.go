package kernel

import "strings"

// IsFallback reports whether the link is the one that a tunnel driver makes as it loads, and still has
// its name. It takes the packets that fit no tunnel. The kernel neither changes nor deletes it.
func (l *Link) IsFallback() bool {
	// The attributes of the local and the remote end follow one another.
	var local uint16
	switch l.Name + " " + l.Kind {
	case "gre0 gre", "gretap0 gretap", "erspan0 erspan", "ip6gre0 ip6gre":
		local = 6
	case "tunl0 ipip", "sit0 sit", "ip6tnl0 ip6tnl":
		local = 2
	default:
		return false
	}
	from, _ := l.Data.Get(local)
	to, _ := l.Data.Get(local + 1)
	const inKey = 4
	return strings.Trim(from+to, "\x00") == "" && l.Parent == 0 && (local < inKey || l.Data.Uint(inKey) == 0)
}
