#!/bin/sh
# Sourced after the other cmdline hooks, which leave their wishes in $netroot
# and /tmp/net.ifaces.

if [ -n "${netroot-}" ]; then
	netup initramfs start --netroot
elif [ -e /tmp/net.ifaces ]; then
	netup initramfs start --neednet
else
	netup initramfs start
fi
