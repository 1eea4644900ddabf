package guest

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// A Config describes a virtual machine that boots the tree's kernel. It has no
// device but those given here, and its console is the first serial port.
type Config struct {
	Arch     Arch
	Initrd   string // a path on the real machine
	Cmdline  string // follows console=
	MemoryMB int    // 1024 if zero
	NICs     []NIC
	Args     []string // for QEMU: disks, -no-reboot and so on
}

// A NIC is a virtio NIC. Number i has the QEMU id "nic<i>", in PCI slot 16+i.
type NIC struct {
	Tap  *os.File // from lab.Network.Tap
	MAC  net.HardwareAddr
	Late bool // absent until VM.Plug
}

// KernelVersion returns the release of the tree's kernel, as uname -r prints it.
func KernelVersion() (string, error) { return AMD64.KernelVersion() }

// command leaves the serial ports to the caller.
func (c Config) command() (*exec.Cmd, error) {
	version, err := c.Arch.KernelVersion()
	if err != nil {
		return nil, err
	}
	qemu, console := c.Arch.machine()
	cmd := exec.Command(qemu[0], append(qemu[1:],
		"-nodefaults", "-no-user-config", "-display", "none", "-nic", "none",
		"-m", strconv.Itoa(cmp.Or(c.MemoryMB, 1024)),
		"-device", "virtio-rng-pci",
		"-kernel", filepath.Join(c.Arch.Tree(), "boot", "vmlinuz-"+version),
		// With random addresses, QEMU would translate the C library anew for each program.
		"-initrd", c.Initrd, "-append", "console="+console+" norandmaps "+c.Cmdline,
	)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	for i, nic := range c.NICs {
		cmd.Args = append(cmd.Args, "-netdev", fmt.Sprintf("tap,id=net%d,fd=%d", i, pass(cmd, nic.Tap)))
		if !nic.Late {
			cmd.Args = append(cmd.Args, "-device", c.device(i))
		}
	}
	cmd.Args = append(cmd.Args, c.Args...)
	return cmd, nil
}

func (c Config) device(i int) string {
	return fmt.Sprintf("virtio-net-pci,id=nic%d,netdev=net%d,mac=%s,addr=%x,romfile=", i, i, c.NICs[i].MAC, 16+i)
}

// pass returns the number that file will have in the child.
func pass(cmd *exec.Cmd, file *os.File) int {
	cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	return 2 + len(cmd.ExtraFiles)
}
