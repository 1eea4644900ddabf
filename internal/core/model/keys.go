package model

import (
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
)

// A WireGuard key may be typed into a command. In all that netup shows or stores, a mark stands in its place.
// The mark has 32 bits of a hash, which tell an edit, and find the key in its file again.
const keyMark = "<hidden:"

// FindKey returns the bounds of the first run of base64 that holds 32 bytes. Both are -1 if there is none.
// It may follow sed's slash or an escape of printf, whose characters are those of base64 too.
func FindKey(text string) (start, end int) {
	const digits = 43
	run := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '=' && (run == digits || run > digits && text[i-digits-1] == '/'):
			return i - digits, i + 1
		case (c == 'n' || c == 't' || c == 'r') && i > 0 && text[i-1] == '\\':
		case 'a' <= c|0x20 && c|0x20 <= 'z', '0' <= c && c <= '9', c == '+', c == '/':
			run++
		default:
			run = 0
		}
	}
	return -1, -1
}

func markOf(key string) string {
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(key))
	return fmt.Sprintf("%s%08x>", keyMark, sum.Sum32())
}

// HideKeys puts a mark in the place of each key. One that follows the word "peer" is public, and stays.
func HideKeys(text string) (hidden string, keys []string) {
	var b strings.Builder
	for {
		start, end := FindKey(text)
		if start < 0 {
			return b.String() + text, keys
		}
		before, key := text[:start], text[start:end]
		if !strings.HasSuffix(strings.TrimRight(before, " \t\"'"), " peer") {
			keys, key = append(keys, key), markOf(key)
		}
		b.WriteString(before + key)
		text = text[end:]
	}
}

// HasKeyMark reports whether HideKeys has taken a key out of the text.
func HasKeyMark(text string) bool { return strings.Contains(text, keyMark) }

// KeyRing holds keys by their marks.
type KeyRing map[string]Secret

// Add takes up the keys in a text.
func (r KeyRing) Add(text string) {
	_, keys := HideKeys(text)
	for _, key := range keys {
		r[markOf(key)] = NewSecret(key)
	}
}

// Reveal returns a text as it was written. It is only for handing the text to a program.
func (r KeyRing) Reveal(text string) (string, error) {
	parts := strings.Split(text, keyMark)
	for i := 1; i < len(parts); i++ {
		sum, rest, _ := strings.Cut(parts[i], ">")
		key := r[keyMark+sum+">"]
		if !key.Known() {
			return "", errors.New("its key is no longer in the file, and netup keeps no copy")
		}
		parts[i] = key.Reveal() + rest
	}
	return strings.Join(parts, ""), nil
}
