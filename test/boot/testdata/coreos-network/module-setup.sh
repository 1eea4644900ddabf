#!/bin/bash
# Stands in for the parts of Fedora CoreOS's initramfs that deal with the network. The module,
# the units, their order and the paths have CoreOS's names; the code is this project's.
# shellcheck disable=SC2154 # dracut sets the variables

depends() { echo network ignition bash; }

install() {
	inst_multiple chmod
	inst_script "$moddir/stand-in.sh" /usr/sbin/coreos-stand-in
	local unit
	for unit in "$moddir"/*.service; do
		inst_simple "$unit" "$systemdsystemunitdir/${unit##*/}"
		$SYSTEMCTL -q --root "$initdir" add-requires ignition-complete.target "${unit##*/}"
	done
}
