package successor

import (
	"fmt"
	"net"
	"strings"
)

const header = "# Written by netup in the initramfs, for this boot only.\n"

// ini is a file of sections and keys, as systemd and NetworkManager read them.
type ini struct{ strings.Builder }

func (f *ini) section(name string) { fmt.Fprintf(f, "\n[%s]\n", name) }

// set leaves out a key whose value is empty.
func (f *ini) set(key string, value any) {
	if text := fmt.Sprint(value); text != "" {
		fmt.Fprintf(f, "%s=%s\n", key, text)
	}
}

func (f *ini) setIf(wanted bool, key string, value any) {
	if wanted {
		f.set(key, value)
	}
}

func (f *ini) file(path string) file { return file{path: path, text: header + f.String()} }

func join[T any](items []T, separator string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, separator)
}

// colonHex writes bytes as every manager takes an identifier.
func colonHex(id []byte) string { return net.HardwareAddr(id).String() }
