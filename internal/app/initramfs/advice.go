package initramfs

import "github.com/netup/netup/config"

// StartAdvice says how to start a daemon that the boot will hand over to the real root.
// It is empty outside an image of dracut or initramfs-tools.
func StartAdvice() string {
	dracut := config.InInitramfs() && exists("/usr/lib/systemd/system/netup-initrd.service")
	tools := exists("/conf/initramfs.conf") && exists("/scripts/functions")
	switch {
	case !dracut && !tools:
		return ""
	case tools && exists(leftFile):
		return "The network has been handed to the real root. Let the boot go on."
	case tools:
		return "Start it with '. /scripts/functions; configure_networking'."
	case exists(wantedFile):
		return "Start it with 'systemctl start netup-initrd'."
	}
	return "Start it with 'netup initramfs need'."
}
