package initramfs

import (
	"os"
	"strings"

	"github.com/netup/netup/config/cmdline"
	"github.com/netup/netup/internal/core/slices"
)

// arguments are the words of the kernel arguments, in order.
type arguments []string

// allArguments include those in the image's files. The daemon reports a source that it cannot read.
func allArguments() arguments {
	text, _ := cmdline.Read()
	return cmdline.Words(text)
}

// kernelArguments are only those that the boot loader passed.
func kernelArguments() arguments {
	text, _ := os.ReadFile("/proc/cmdline")
	return cmdline.Words(string(text))
}

// last returns the value of the last argument with that key.
func (a arguments) last(key string) (value string, found bool) {
	for _, word := range slices.Backward(a) {
		if k, v, _ := strings.Cut(word, "="); k == key {
			return v, true
		}
	}
	return "", false
}

func (a arguments) isSet(key string) bool {
	value, found := a.last(key)
	return found && !slices.Contains([]string{"0", "no", "off", "false"}, value)
}

// isCleared reports whether a boolean is given, and false.
func (a arguments) isCleared(key string) bool {
	_, found := a.last(key)
	return found && !a.isSet(key)
}

// askForLinks reports whether an ip= argument is reason enough to start the network. A bare
// method in a file of the image is not: that is a distribution's default, for boots that need one.
func (a arguments) askForLinks(kernel arguments) (asked bool) {
	for _, word := range a {
		switch value, isIP := strings.CutPrefix(word, "ip="); {
		case !isIP || value == "":
		case isOff(value):
			asked = false
		case strings.Contains(value, ":") || slices.Contains(kernel, word):
			asked = true
		}
	}
	return asked
}

func isOff(ip string) bool { return ip == "off" || ip == "none" }

// downloadRoot reports whether the root is an image that is copied into memory.
func (a arguments) downloadRoot() bool {
	root, _ := a.last("root")
	root = strings.TrimPrefix(strings.TrimPrefix(root, "live:"), "squash:")
	scheme, _, isURL := strings.Cut(root, "://")
	return isURL && slices.Contains([]string{"http", "https", "ftp", "tftp"}, scheme)
}

// fromVariables turns IP and DEVICE, which initramfs.conf may set, into an argument. It is empty
// if they say nothing beyond the kernel's own arguments.
func fromVariables(ip, device string, kernel arguments) string {
	fields := strings.Split(ip, ":")
	const deviceField = 5
	longForm := len(fields) > 2 && !strings.Contains(ip, "[")
	if _, pxe := kernel.last("BOOTIF"); pxe || len(fields) == 2 || (len(fields) > deviceField && fields[deviceField] != "") {
		device = ""
	}
	_, given := kernel.last("ip")
	switch {
	case given && device != "":
		return "bootdev=" + device
	case given || ip+device == "":
		return ""
	case device != "" && len(fields) == 1:
		return "ip=:::::" + device + ":" + ip
	case device != "" && longForm:
		fields = append(fields, make([]string, max(0, deviceField+1-len(fields)))...)
		fields[deviceField] = device
	}
	return "ip=" + strings.Join(fields, ":")
}
