package boot_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

const (
	// verbose puts the journal on the console.
	verbose   = "quiet systemd.show_status=0 systemd.journald.forward_to_console=1 "
	localRoot = "root=/dev/vda rw "
	firstBoot = "ignition.firstboot ignition.platform.id=metal "

	// provisioning writes a file that the real root prints.
	provisioning = `{"ignition": {"version": "3.3.0"}, "storage": {"files": [
		{"path": "/etc/provisioned", "contents": {"source": "data:,provisioned%20by%20Ignition%0A"}}]}}`
)

var configURL = "http://" + lab.Server4.Addr().String() + "/config.ign"

// A site is a network with a web server, and the ports of one guest.
type site struct {
	*lab.Network
	t    testing.TB
	nics []guest.NIC

	mu       sync.Mutex
	pages    map[string]string
	requests []request
}

type request struct {
	path string
	from netip.Addr
	at   time.Time
}

func newSite(t testing.TB) *site {
	t.Helper()
	s := &site{Network: lab.NewNetwork(t, lab.SubnetA), t: t, pages: map[string]string{"/config.ign": provisioning}}
	for _, addr := range []netip.Addr{lab.Server4.Addr(), lab.Server6.Addr(), s.Gateway4.Addr()} {
		go func(l net.Listener) { _ = http.Serve(l, s) }(s.Listen(netip.AddrPortFrom(addr, 80).String()))
	}
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request{r.URL.Path, netip.MustParseAddrPort(r.RemoteAddr).Addr(), time.Now()})
	if page, found := s.pages[r.URL.Path]; found {
		_, _ = io.WriteString(w, page) // The guest sees any failure.
	} else {
		http.NotFound(w, r)
	}
}

func (s *site) seen() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// cable gives the guest one more NIC, on the given network. The first is named ens16.
func (s *site) cable(n *lab.Network, options ...lab.PortOption) *lab.Port {
	port, tap := n.Tap(options...)
	s.nics = append(s.nics, guest.NIC{Tap: tap, MAC: port.MAC})
	return port
}

// framesFrom counts all that the guest has sent to a port.
func (s *site) framesFrom(port *lab.Port) uint64 {
	return s.Link(port.Name).Attrs().Statistics.RxPackets
}

// boot starts the guest. Its writes to the disk, if it has one, are thrown away.
func (s *site) boot(image, disk, cmdline string) *guest.VM {
	s.t.Helper()
	// The kernel's check of its timer fails on a busy machine.
	config := guest.Config{Initrd: image, Cmdline: "no_timer_check " + cmdline, NICs: s.nics}
	if disk != "" {
		config.Args = []string{"-drive", "if=virtio,format=raw,snapshot=on,file=" + disk}
	}
	return guest.Boot(s.t, config)
}

// provision starts a first boot from a local disk.
func (s *site) provision(args string) *guest.VM {
	s.t.Helper()
	return s.boot(dracutImage(s.t), smallRoot(s.t), verbose+localRoot+firstBoot+args)
}

// expectFetched waits for the real root, and checks that Ignition has made
// exactly these requests, each once and with success.
func expectFetched(t testing.TB, vm *guest.VM, urls ...string) {
	t.Helper()
	if end := vm.Expect(`real root is up|attempt #2|GET error|Entering emergency mode`)[0]; end != "real root is up" {
		t.Fatalf("the console shows %q", end)
	}
	var want []string
	for _, url := range urls {
		want = append(want, fmt.Sprintf("GET %s: attempt #1", url), "GET result: OK")
	}
	console := vm.Console()
	if got := regexp.MustCompile(`GET [^\r\n]*`).FindAllString(console, -1); !slices.Equal(got, want) {
		t.Errorf("Ignition logged %q, want %q", got, want)
	}
	if !strings.Contains(console, "provisioned by Ignition") {
		t.Error("the real root lacks the file that the config asks for")
	}
}

var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// run types a command at the guest's shell and returns its output, without the colours that Debian 13's ip adds.
func run(vm *guest.VM, command string) string {
	id := len(vm.Console())
	vm.Type(fmt.Sprintf(`echo "<"%d; %s; echo %[1]d">"`, id, command))
	return colours.ReplaceAllString(vm.Expect(fmt.Sprintf(`(?s)<%d\r?\n(.*)%[1]d>`, id))[1], "")
}
