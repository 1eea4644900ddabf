#!/bin/bash
# Stands in for the parts of Flatcar's initramfs that deal with the network. The module, the
# units, their order and the paths have Flatcar's names; the code is this project's.
# shellcheck disable=SC2154 # dracut sets the variables

# netup is the one change. Another of Flatcar's modules brings networkd in too.
depends() { echo netup systemd-networkd ignition; }

install() {
	inst_multiple ip "$systemdutildir/systemd-resolved" "$systemdsystemunitdir/systemd-resolved.service"
	ln -sf ../run/systemd/resolve/resolv.conf "$initdir/etc/resolv.conf"
	inst_simple "$moddir/ignition-fetch.conf" "$systemdsystemunitdir/ignition-fetch.service.d/flatcar.conf"
	$SYSTEMCTL -q --root "$initdir" disable systemd-networkd.service systemd-networkd.socket
	local unit
	for unit in "$moddir"/*.service; do
		inst_simple "$unit" "$systemdsystemunitdir/${unit##*/}"
		$SYSTEMCTL -q --root "$initdir" enable "${unit##*/}"
	done
}
