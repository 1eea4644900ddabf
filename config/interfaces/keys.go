package interfaces

import (
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// appliedTexts are the options whose value netup itself applies, and in which a key would be a public one.
var appliedTexts = []string{"alias", "description", "client", "dhcp-client-id", "vendor", "dhcp-vendor"}

// HideKeys returns a file's text with a mark for each WireGuard key, line for line. A text with none stays as it is.
func HideKeys(original string) string {
	text, _ := input.Decode(original) // The reader reports a text that cannot be decoded.
	if start, _ := model.FindKey(text); start < 0 {
		return original
	}
	var b strings.Builder
	for line := range strings.SplitAfterSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		if keyword, _ := cutWord(strings.TrimSpace(line)); !slices.Contains(appliedTexts, strings.ReplaceAll(keyword, "_", "-")) {
			line, _ = model.HideKeys(line)
		}
		b.WriteString(line)
	}
	if !model.HasKeyMark(b.String()) {
		return original
	}
	return b.String()
}
