package config

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"time"
)

// imageHostDir holds, in an image that has a machine's files, that machine's machine-id and hostname.
const imageHostDir = "/etc/netup/host/"

// hostFacts are the recorded part of input.Host.
type hostFacts struct {
	MachineID string `json:"machine_id,omitempty"`
	Name      raw    `json:"name,omitempty"`
	// Virtualization is nil until a reader has asked.
	Virtualization *string `json:"virtualization,omitempty"`
}

// readHost does not trust an initramfs's own machine id, which may be made up for this boot or be the builder's.
func readHost(initramfs bool) *hostFacts {
	line := func(path string) string {
		text, _ := readFile(path, 4096) // A machine may have neither fact.
		return strings.TrimSpace(text)
	}
	id := line("/etc/machine-id")
	name, _ := os.Hostname()
	if name == "(none)" || name == "localhost" {
		name = ""
	}
	if initramfs {
		id, name = line(imageHostDir+"machine-id"), cmp.Or(name, line(imageHostDir+"hostname"))
	}
	if len(id) != 32 || strings.Trim(id, "0123456789abcdef") != "" {
		id = ""
	}
	return &hostFacts{MachineID: id, Name: raw(name)}
}

func detectVirtualization() string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, _ := exec.CommandContext(ctx, "systemd-detect-virt").Output() // It prints "none" and fails on bare metal.
	return strings.TrimSpace(string(out))
}
