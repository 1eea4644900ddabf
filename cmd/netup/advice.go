package main

import (
	"os"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/initramfs"
)

// startAdvice says how to get a daemon on this system.
func startAdvice() string {
	if advice := initramfs.StartAdvice(); advice != "" {
		return advice
	}
	if _, err := os.Stat("/run/systemd/system"); err == nil && !config.InInitramfs() {
		return "Start it with 'systemctl start netup', or with 'netup run'."
	}
	return "Start it with 'netup run'."
}
