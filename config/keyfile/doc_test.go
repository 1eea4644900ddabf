package keyfile

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/internal/kinds"
)

func page(t *testing.T) string {
	text, err := os.ReadFile("../../docs/keyfiles.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// everyType has a profile of each type that netup makes.
func everyType() string {
	files := "NIC eth0 || NIC eth1 | master=bond | slave-type=bond || NIC eth2 | master=bridge | slave-type=bridge"
	for _, typ := range types[:slices.Index(types, loopback)+1] {
		files += " || KIND " + typ + " " + typ + " | [ip-tunnel] | mode=8 | [wireguard-peer.x]"
	}
	return files
}

func TestEveryKeyIsDocumented(t *testing.T) {
	r := newReader(folder(everyType()), host, kinds.All())
	r.read([]string{"/k"})
	var keys []string
	for group, asked := range r.asked {
		if group != bond { // The options of a bond are those of interfaces.md.
			keys = append(keys, asked...)
		}
	}
	for _, table := range []map[string]string{needless, unapplied} {
		for _, row := range table {
			keys = append(keys, strings.Fields(regexp.MustCompile(`=\S*`).ReplaceAllString(row, ""))...)
		}
	}
	text := page(t)
	for _, key := range keys {
		if !strings.Contains(text, "`"+key+"`") {
			t.Errorf("docs/keyfiles.md lacks %s", key)
		}
	}
}

func TestExampleOfThePage(t *testing.T) {
	example := regexp.MustCompile("(?s)```ini\n(.*?)```").FindStringSubmatch(page(t))[1]
	check(t, parse(strings.ReplaceAll(example, "\n\n# ", " || # ")), parts{"<bond0 bond on[eno1] mode=802.3ad", "via 192.0.2.1", "dns[192.0.2.53]"}, nil)
}
