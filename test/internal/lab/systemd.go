package lab

import "path/filepath"

// InstallSource copies a file of the checkout to path on the host.
func (h *Host) InstallSource(source, path string) {
	h.t.Helper()
	root, err := ModuleRoot()
	must(h.t, err)
	h.Install(filepath.Join(root, source), path)
	h.Run("chmod", "644", path)
}

// InstallUnits adds netup's units, as its package does.
func (h *Host) InstallUnits() {
	h.t.Helper()
	for _, unit := range []string{"netup.service", "netup-wait-online.service"} {
		h.InstallSource("systemd/units/"+unit, "/usr/lib/systemd/system/"+unit)
	}
}

// runNetworkd does what systemd-networkd's unit does. A read-only /sys tells it not to wait for udev.
const runNetworkd = `mount -o remount,bind,ro /sys; mkdir -p /run/systemd/netif; chown -R systemd-network: /run/systemd/netif; echo $$ >/run/networkd.pid
	SYSTEMD_LOG_TARGET=console exec /usr/lib/systemd/systemd-networkd`

// StartNetworkd starts systemd-networkd.
func (h *Host) StartNetworkd() *Process {
	h.t.Helper()
	return h.Start("sh", "-ec", runNetworkd)
}

// StandInForSystemd makes the machine look as if systemd ran, which a namespace lacks. A script
// starts netup and systemd-networkd in its place. The real systemctl still enables and disables.
func (m *Machine) StandInForSystemd() {
	m.t.Helper()
	m.Sh("mv /usr/bin/systemctl /srv/; mkdir -p /run/systemd/system")
	m.WriteScript("/usr/bin/systemctl", `case "$*" in
		"start netup.service") netup status >/dev/null 2>&1 || setsid netup run >>/run/netup.log 2>&1 &
			netup wait --configured --timeout 30s;;
		"start systemd-networkd.service") setsid sh -ec '`+runNetworkd+`' >>/run/netup.log 2>&1 &
			timeout 30 sh -c 'until test -e /run/systemd/netif/state; do sleep 0.05; done';;
		"kill --signal=KILL systemd-networkd.service") kill -9 "$(cat /run/networkd.pid)";;
		*"is-active systemd-networkd.service") test -e /run/networkd.pid && grep -qs networkd "/proc/$(cat /run/networkd.pid)/cmdline";;
		*is-active*) exit 3;;
		*enable*|disable*) /srv/systemctl --root=/ "$@";;
		esac`)
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Log(m.ReadFile("/run/netup.log"), m.Netup("status"))
		}
	})
}
