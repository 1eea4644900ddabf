package iproute

import (
	"errors"
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// TableFiles are shell patterns for the files that name routing tables. A later file overrides an earlier one.
var TableFiles = []string{
	"/usr/share/iproute2/rt_tables", "/usr/share/iproute2/rt_tables.d/*.conf",
	"/etc/iproute2/rt_tables", "/etc/iproute2/rt_tables.d/*.conf",
}

// kernelMain is the kernel's number for model.TableMain.
const kernelMain = 254

var builtIn = map[string]uint32{"main": model.TableMain, "default": model.TableDefault, "local": model.TableLocal}

// RouteTable reads the name or the number of a table that routes may go in.
func (c Context) RouteTable(word string) (uint32, error) {
	table, err := c.RuleTable(word)
	if table == model.TableLocal {
		return 0, errors.New("the local table is the kernel's own; choose another")
	}
	return table, err
}

// RuleTable reads the name or the number of any table.
func (c Context) RuleTable(word string) (table uint32, err error) {
	if known, ok := builtIn[word]; ok {
		return known, nil
	}
	if isNumber(word) {
		table, err = parseNumber(word)
	} else {
		table, err = c.Table(word)
	}
	if table == kernelMain {
		table = model.TableMain
	}
	return table, err
}

// isNumber is false for a name such as 2nd.
func isNumber(word string) bool {
	return strings.Trim(word, "0123456789") == "" || strings.HasPrefix(word, "0x")
}

// TableNames holds the lines of the TableFiles.
type TableNames map[string]uint32

// Add takes up the text of one file. The files are iproute2's, so it is for ip to complain of a bad line.
func (t TableNames) Add(text string) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if words := strings.Fields(line); len(words) >= 2 {
			// Here ip reads a leading zero as decimal.
			if number, err := value.Int[uint32](words[0], 0, 1<<32-1); err == nil {
				t[words[1]] = number
			} else if number, err := parseNumber(words[0]); err == nil {
				t[words[1]] = number
			}
		}
	}
}

// Number returns the table of that name.
func (t TableNames) Number(name string) (uint32, error) {
	const mostHinted = 256
	number, known := t[name]
	if known {
		return number, nil
	}
	hint := ""
	if len(t) <= mostHinted {
		hint = value.Hint(name, append(list.Keys(t), "main")...)
	}
	if hint == "" {
		hint = "; write its number, or name it in /etc/iproute2/rt_tables"
	}
	return 0, fmt.Errorf("no table is named %s%s", value.Quote(name), hint)
}
