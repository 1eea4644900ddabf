// Package value parses the small values that the readers and the link kinds share.
// Each error quotes the text and says what would be right; the caller adds the option and the place.
package value

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/slices"
)

// maxQuoted keeps one endless word from filling a screen.
const maxQuoted = 120

// Quote returns text in double quotes, safe for a terminal and cut short if it is very long.
func Quote(s string) string {
	if len(s) > maxQuoted {
		return strconv.Quote(s[:maxQuoted]) + "..."
	}
	return strconv.Quote(s)
}

// Bool reads yes/no, on/off, true/false or 1/0.
func Bool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "yes", "on", "true", "1":
		return true, nil
	case "no", "off", "false", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither yes nor no%s", Quote(s), Hint(s, "yes", "no", "on", "off", "true", "false"))
}

// RangeError is about a number that is well written, but too small or too large.
type RangeError struct{ error }

func numberFault(wellWritten bool, err error) error {
	if wellWritten {
		return RangeError{err}
	}
	return err
}

// Int reads a decimal number from least to most. Leading zeros do not make it octal.
func Int[T ~int | ~int64 | ~uint8 | ~uint16 | ~uint32](s string, least, most T) (T, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil || n < int64(least) || n > int64(most) {
		return 0, numberFault(err == nil, fmt.Errorf("%s is not a whole number from %d to %d", Quote(s), least, most))
	}
	return T(n), nil
}

// Bits reads a number up to most, such as a mark, which may be hexadecimal after "0x".
func Bits(s string, most uint32) (uint32, error) {
	if digits, hex := strings.CutPrefix(strings.ToLower(s), "0x"); hex {
		if n, err := strconv.ParseUint(digits, 16, 32); err == nil && uint32(n) <= most {
			return uint32(n), nil
		}
	}
	return Int(s, 0, most)
}

// Seconds reads a number of seconds, which may have a fraction.
func Seconds(s string, least, most time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(s + "s")
	if number := err == nil && strings.Trim(s, "0123456789.") == ""; !number || d < least || d > most {
		return 0, numberFault(number, fmt.Errorf("%s is not a number of seconds from %s to %s", Quote(s), seconds(least), seconds(most)))
	}
	return d, nil
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }

// Choice returns the index of a word among the choices, whatever its case.
func Choice(s string, choices ...string) (int, error) {
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, s) }); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%s is not one of %s%s", Quote(s), strings.Join(choices, ", "), Hint(s, choices...))
}

// Numbered is Choice for a list in the kernel's order, where the index may stand for the word.
func Numbered(s string, choices ...string) (int, error) {
	if i, err := Int(s, 0, len(choices)-1); err == nil {
		return i, nil
	}
	return Choice(s, choices...)
}

// Words splits a list at blanks, commas and the semicolons of kernel arguments.
func Words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(" \t,;", r) })
}
