// Command bareinit is the first process of a system with no systemd, udev or shell. It takes the
// steps of docs/bare.md: as /init in the initramfs, and then as /sbin/init on the real root.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
)

const (
	netup   = "/bin/netup"
	server  = "server.example.test"
	newRoot = "/newroot"
)

var mounts = map[string]string{"/dev": "devtmpfs", "/proc": "proc", "/sys": "sysfs", "/run": "tmpfs"}

func main() {
	log.SetFlags(0)
	http.DefaultTransport.(*http.Transport).DialContext = new(client.Dialer).DialContext
	if os.Args[0] == "/init" {
		initramfs()
	} else {
		realRoot(os.Args[1])
	}
}

func initramfs() {
	for dir, kind := range mounts {
		check(os.MkdirAll(dir, 0o755))
		check(unix.Mount(kind, dir, kind, 0, ""))
	}
	daemon := startNetup("NETUP_INITRAMFS=1")
	loadModules()
	_, _ = net.LookupHost("early.invalid") // Package net now holds the image's own resolv.conf.
	peer := fetch("/initramfs")

	check(os.Mkdir(newRoot, 0o755))
	check(unix.Mount("/dev/vda", newRoot, "ext4", 0, ""))
	check(command("leave", "--adopt").Run())
	check(daemon.Wait())
	for dir := range mounts {
		check(unix.Mount(dir, newRoot+dir, "", unix.MS_MOVE, ""))
	}
	check(os.Chdir(newRoot))
	check(unix.Mount(".", "/", "", unix.MS_MOVE, ""))
	check(unix.Chroot("."))
	check(unix.Exec("/sbin/init", []string{"/sbin/init", peer}, nil))
}

func realRoot(peer string) {
	get("http://" + peer + "/between")
	daemon := startNetup()
	fetch("/real-root")
	check(command("status").Run())
	log.Println("real root is up on", runtime.GOARCH)
	check(daemon.Wait())
}

func command(args ...string) *exec.Cmd {
	cmd := exec.Command(netup, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

func startNetup(env ...string) *exec.Cmd {
	daemon := command("run")
	daemon.Env = append(os.Environ(), env...)
	check(daemon.Start())
	return daemon
}

// loadModules relies on the files' names for their order.
func loadModules() {
	paths, err := filepath.Glob("/lib/modules/*.ko")
	check(err)
	for _, path := range paths {
		image, err := os.ReadFile(path)
		check(err)
		// A module for a feature that the processor lacks has a generic twin.
		if err := unix.InitModule(image, ""); err != nil {
			log.Println(path, err)
		}
	}
}

// fetch waits, makes one request, and returns the server's address.
func fetch(path string) string {
	check(client.Client{}.Wait(context.Background(), client.Condition{}, func(why []client.Reason) { log.Println("waiting:", why) }))
	get("http://" + server + path)
	addrs, err := client.Resolver{}.LookupNetIP(context.Background(), "ip4", server)
	check(err)
	return addrs[0].String()
}

func get(url string) {
	response, err := http.Get(url)
	check(err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	check(err)
	fmt.Println("GET", url, response.Status)
}

func check(err error) {
	if err != nil {
		log.Fatal("init has failed: ", err)
	}
}
