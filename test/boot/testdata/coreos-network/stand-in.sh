#!/bin/bash
# shellcheck disable=SC1091 # the files are the image's
profiles=/run/NetworkManager/system-connections
defaults=ip=auto

# digest prints a folder's profiles without what differs from run to run.
digest() { grep -hv -e ^uuid= -e ^wait-device-timeout= --exclude=lo.nmconnection "$1"/*; }

case $1 in
default-arguments)
	grep -q ' ip=' /proc/cmdline || echo $defaults >/etc/cmdline.d/50-afterburn-network-kargs.conf
	;;
enable-network)
	. /usr/lib/dracut-lib.sh
	getargbool 0 rd.neednet && exit
	echo rd.neednet=1 >/etc/cmdline.d/40-coreos-neednet.conf
	. /usr/lib/dracut/hooks/cmdline/99-nm-config.sh
	;;
copy)
	[ -d /etc/coreos-firstboot-network ] || exit 0
	sleep 15 # The boot disk is late.
	rm -f $profiles/*
	mkdir -p $profiles
	cp /etc/coreos-firstboot-network/* $profiles
	chmod 600 $profiles/*
	;;
teardown)
	for link in /sys/class/net/*/; do
		link=${link%/} link=${link##*/}
		[ "$link" = lo ] || ip link delete "$link" || { ip link set "$link" down && ip address flush dev "$link"; }
	done
	[ ! -s /run/NetworkManager/initrd/hostname ] || cp /run/NetworkManager/initrd/hostname /sysroot/etc/hostname
	/usr/libexec/nm-initrd-generator -c /run/usual -i /run/usual-data -- $defaults
	mkdir -p /sysroot/etc/NetworkManager/system-connections
	if [ "$(digest $profiles)" != "$(digest /run/usual)" ]; then
		rm -f $profiles/lo.nmconnection
		cp $profiles/* /sysroot/etc/NetworkManager/system-connections
	fi
	rm -rf /run/NetworkManager /run/usual /run/usual-data
	;;
esac
