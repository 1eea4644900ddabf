#!/bin/bash
# netup as the network provider. See docs/dracut.md.
# shellcheck disable=SC2154 # dracut sets the variables

check() {
	require_binaries netup || return 1
	return 255
}

depends() {
	echo systemd kernel-network-modules
	# dracut-ng has split these two off its "network" and "base" modules.
	local module
	for module in net-lib initqueue; do
		[[ -d $(dracut_module_path $module) ]] && echo $module
	done
	return 0
}

installkernel() {
	hostonly='' instmods bonding 8021q bridge af_packet ipv6 iscsi_ibft
}

install() {
	netup_warn_of_rivals
	inst_binary "$(find_binary netup)" /usr/sbin/netup
	inst_libdir_file 'libnss_dns.so.*'
	# Without these the NICs would not get the names that the real root gives them.
	inst_multiple -o "$systemdutildir/network/99-default.link" "$systemdutildir/network/98-default-mac-none.link"
	[[ $hostonly ]] && inst_multiple -H -o "$systemdutilconfdir/network/*.link"

	inst_hook cmdline 99 "$moddir/netup-start.sh"
	inst_hook initqueue/settled 99 "$moddir/netup-step.sh"
	inst_hook initqueue/finished 99 "$moddir/netup-finished.sh"
	dracut_need_initqueue

	netup_install_units
	netup_install_clevis
	netup_install_sshd
	netup_install_flatcar
	netup_install_sources
	netup_install_coreos
}

netup_warn_of_rivals() {
	local module
	for module in network-manager systemd-networkd network-legacy connman network-wicked; do
		# Flatcar's networkd never starts: netup takes its unit's name.
		[[ $module == systemd-networkd ]] && dracut_module_included flatcar-network && continue
		if dracut_module_included $module; then
			dwarn "netup: the module '$module' was asked for too, and both would configure the same links; use --omit $module"
		fi
	done
}

netup_install_units() {
	local unit
	for unit in "$moddir"/*.service "$moddir"/*.path; do
		inst_simple "$unit" "$systemdsystemunitdir/${unit##*/}"
	done
	$SYSTEMCTL -q --root "$initdir" enable netup-initrd-online.service netup-initrd-arguments.path

	inst_simple "$moddir/initqueue.conf" "$systemdsystemunitdir/dracut-initqueue.service.d/netup.conf"
	for unit in ignition-{fetch,disks,files}; do
		inst_simple "$moddir/ignition.conf" "$systemdsystemunitdir/$unit.service.d/netup.conf"
	done
	for unit in afterburn-{hostname,ignition-fragment}; do
		inst_simple "$moddir/afterburn.conf" "$systemdsystemunitdir/$unit.service.d/netup.conf"
	done
}

netup_install_flatcar() {
	dracut_module_included flatcar-network || return 0
	local unit units=$systemdsystemunitdir
	for unit in networkd resolved; do
		rm -f "$initdir$units/systemd-$unit.service"
		inst_simple "$moddir/flatcar-$unit.unit" "$units/systemd-$unit.service"
	done
	for unit in systemd-networkd.socket systemd-networkd-wait-online.service; do
		ln -sfn /dev/null "$initdir$units/$unit"
	done
	inst_simple "$moddir/flatcar-netup.conf" "$units/netup-initrd.service.d/flatcar.conf"
	for unit in flatcar-{metadata-hostname,openstack-hostname,static-network,afterburn-network}; do
		inst_simple "$moddir/afterburn.conf" "$units/$unit.service.d/netup.conf"
	done
}

netup_install_coreos() {
	dracut_module_included coreos-network || return 0
	local generator unit
	for generator in /usr/{libexec,lib/NetworkManager}/nm-initrd-generator ''; do
		[[ -x $dracutsysrootdir$generator ]] && break
	done
	if [[ ! $generator ]]; then
		dfatal "netup: CoreOS needs nm-initrd-generator to pass the network on to the real root; install NetworkManager"
		exit 1
	fi
	inst_binary "$generator" /usr/libexec/nm-initrd-generator
	# CoreOS's scripts expect these of the network provider.
	inst_multiple grep ip mkdir mv sed
	inst_hook cmdline 99 "$moddir/nm-config.sh"
	# Under these names netup starts after the copy of the keyfiles, and stops before the teardown.
	for unit in nm-initrd NetworkManager-initrd; do
		ln -sfn netup-initrd.service "$initdir$systemdsystemunitdir/$unit.service"
	done
	inst_script "$moddir/coreos-copy.sh" /usr/lib/netup/coreos-copy
	inst_simple "$moddir/coreos-copy.conf" "$systemdsystemunitdir/coreos-copy-firstboot-network.service.d/netup.conf"
	inst_simple "$moddir/coreos-rootfs.conf" "$systemdsystemunitdir/coreos-livepxe-rootfs.service.d/netup.conf"
	inst_simple "$moddir/coreos-teardown.conf" "$systemdsystemunitdir/coreos-teardown-initramfs.service.d/netup.conf"
}

netup_install_clevis() {
	dracut_module_included clevis || return 0
	inst_script "$moddir/clevis-decrypt-tang.sh" /usr/lib/netup/clevis/clevis-decrypt-tang
	inst_simple "$moddir/clevis.conf" "$systemdsystemunitdir/clevis-luks-askpass.service.d/netup.conf"
}

# dracut-sshd asks for no network. It relies on networkd, which starts in every boot.
netup_install_sshd() {
	dracut_module_included sshd || return 0
	mkdir -p "$initdir/usr/lib/netup"
	: >"$initdir/usr/lib/netup/listener"
}

netup_install_sources() {
	local sources=() source setting modules
	for source in interfaces keyfiles networkd; do
		setting=netup_$source
		[[ ${!setting} == yes ]] && sources+=("$source")
	done
	((${#sources[@]})) || return 0
	setting=netup_${sources[0]}=yes
	if [[ $dracutsysrootdir ]]; then
		dfatal "netup: $setting takes this machine's files, and cannot be used with --sysroot"
		exit 1
	fi
	if ! netup initramfs protect "$outfile" "${sources[@]}"; then
		dfatal "netup: make the image private, or remove $setting"
		exit 1
	fi
	if ! modules=$(netup initramfs install "$initdir" "${sources[@]}"); then
		dfatal "netup: correct the network's files, or remove $setting"
		exit 1
	fi
	# shellcheck disable=SC2086 # it is a list of words
	[[ -z $modules || $no_kernel == yes ]] || hostonly='' instmods $modules
}
