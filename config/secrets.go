package config

import (
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
)

var (
	// secretSections begin the names of the sections in which every value is hidden.
	secretSections = []string{"802-1x", "802-11-wireless-security", "wifi-security", "vpn", "pppoe", "gsm", "cdma", "adsl", "macsec", "proxy"}
	// tunnelKeyWords and secretWords are parts of the keys whose values are hidden in any section.
	tunnelKeyWords = []string{"privatekey", "presharedkey"}
	secretWords    = []string{"psk", "password", "passphrase", "secret", "wepkey"}
)

// hideSecrets returns a text of [section] and key=value lines without its secret values and its comments, line for
// line. With continues, a final backslash carries a value on. It reports whether it has hidden a tunnel's key.
func hideSecrets(text string, continues bool) (clean string, tunnelKey bool) {
	var b strings.Builder
	if decoded, err := input.Decode(text); err == nil && decoded != text {
		text = decoded
		b.WriteString(byteOrderMark)
	}
	// A file with no section at all may be a key or a certificate that lies among the others.
	sectionless := !strings.Contains(text, "[")
	inSecrets, carried := false, false
	for text != "" {
		whole, rest := input.CutLine(text)
		ending := text[len(whole) : len(text)-len(rest)]
		text = rest
		// In a wg-style file a comment may follow anything, and often holds an earlier key.
		if before, comment, _ := strings.Cut(whole, "#"); hasTunnelKey(comment) {
			whole = before + "#"
		}
		line := strings.Trim(whole, " \t"+byteOrderMark)
		key, value, _ := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		folded := strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(key), "-", ""), "_", "")
		_, keys := model.HideKeys(line) // This leaves out a public key in a command.
		isTunnelKey := namesSecret(folded, tunnelKeyWords) || len(keys) > 0 && folded != "publickey"
		goesOn := continues && strings.HasSuffix(line, `\`)
		switch {
		case line != "" && (line[0] == '#' || line[0] == ';'):
			whole = line[:1]
		case carried:
			whole, carried = "", goesOn
		case line == "":
		case line[0] == '[':
			inSecrets = false
			for _, name := range secretSections {
				inSecrets = inSecrets || strings.HasPrefix(strings.ToLower(strings.TrimSpace(line[1:])), name)
			}
		case isTunnelKey && strings.HasPrefix(strings.TrimSpace(value), "@") && !hasTunnelKey(line): // This is the name of a credential.
		case strings.Trim(value, "=") == "" && (sectionless || hasTunnelKey(line)):
			whole, tunnelKey = input.Hidden, tunnelKey || isTunnelKey
		case inSecrets || isTunnelKey || namesSecret(folded, secretWords):
			whole, carried, tunnelKey = hideValue(line, key, value), goesOn, tunnelKey || isTunnelKey
		}
		b.WriteString(whole)
		b.WriteString(ending)
	}
	return b.String(), tunnelKey
}

const byteOrderMark = "\ufeff"

// hideValue keeps a line as well or as badly formed as it was.
func hideValue(line, key, value string) string {
	if end := strings.IndexAny(key, " \t:"); end >= 0 {
		return key[:end] + " " + input.Hidden
	}
	switch {
	case !strings.Contains(line, "="):
		return input.Hidden
	case strings.TrimSpace(value) == "":
		return line
	}
	return key + "=" + input.Hidden
}

// namesSecret passes over the keys that only say where a secret is, or who keeps it.
func namesSecret(key string, words []string) bool {
	for _, word := range words {
		if strings.Contains(key, word) {
			return !strings.HasSuffix(key, "flags") && !strings.HasSuffix(key, "file")
		}
	}
	return false
}

// hasTunnelKey finds 32 bytes in base64, which catches a WireGuard key behind a misspelt name.
func hasTunnelKey(line string) bool {
	start, _ := model.FindKey(line)
	return start >= 0
}
