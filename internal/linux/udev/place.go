package udev

import (
	"os"
	"strings"
)

// Place returns the name that udev has made of a NIC's place or address, whatever the NIC is called, or "".
func Place(index int) string {
	entry, _ := os.ReadFile(Entry(index)) // Without udev there is none.
	for _, basis := range []string{"ONBOARD", "SLOT", "PATH", "MAC"} {
		if _, rest, found := strings.Cut("\n"+string(entry), "\nE:ID_NET_NAME_"+basis+"="); found {
			name, _, _ := strings.Cut(rest, "\n")
			return name
		}
	}
	return ""
}
