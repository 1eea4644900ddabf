package networkd

import (
	"os"
	"strings"
	"testing"
)

func page(t *testing.T) string {
	text, err := os.ReadFile("../../docs/networkd.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// A key that gets a warning speaks for itself. Every other must be on the page.
func TestEveryKeyIsDocumented(t *testing.T) {
	tables := []string{portKeys, peerKeys, lackingSelectors}
	for _, d := range dialects {
		tables = append(tables, d.name, d.keys)
	}
	for _, row := range sysctlKeys {
		tables = append(tables, row.key)
	}
	for _, row := range otherKeys {
		if row.keys != "*" && (row.how == harmless || row.how >= refused) {
			tables = append(tables, row.keys)
		}
	}
	text := strings.ToLower(page(t))
	for row := range strings.FieldsSeq(strings.Join(tables, " ")) {
		key, _, _ := strings.Cut(strings.ToLower(row), "=")
		if !strings.Contains(text, "`"+key+"`") && !strings.Contains(text, "`"+key+"=") {
			t.Errorf("docs/networkd.md lacks %s", row)
		}
	}
}

func TestExampleOfThePage(t *testing.T) {
	_, rest, _ := strings.Cut(page(t), "```ini\n")
	files, _, _ := strings.Cut(rest, "```")
	check(t, testHost, map[string]example{"the page": {
		files, want("eno1:", "eno2:", "bond; on [eno1 eno2]; mode=802.3ad; 192.0.2.10/24; gateways [0.0.0.0/0 via 192.0.2.1]; dns {[192.0.2.53]")}})
}
