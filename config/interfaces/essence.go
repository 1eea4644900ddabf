package interfaces

import (
	"strings"

	"github.com/netup/netup/config/input"
)

// Essence returns a file's text without what the reader skips: comments, blank lines, indentation,
// and extra blanks between words. Two files with the same essence mean the same.
func Essence(text string) string {
	if decoded, err := input.Decode(text); err == nil {
		text = decoded
	}
	var b strings.Builder
	for l := range lines("", text) {
		if !takesFreeText(strings.ReplaceAll(l.keyword, "_", "-")) {
			// Blanks count inside quotes.
			if l.value = uncommented(l.value); !strings.ContainsAny(l.value, `"'`) {
				l.value = strings.Join(strings.Fields(l.value), " ")
			}
		}
		b.WriteString(l.keyword + " " + l.value + "\n")
	}
	return b.String()
}
