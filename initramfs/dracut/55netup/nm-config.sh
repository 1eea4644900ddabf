#!/bin/sh
# For CoreOS, which sources this hook by its name when Ignition turns out to need the network.
# Its teardown copies these keyfiles to the real root, unless they are what the same generator
# makes of the default arguments. netup reads the arguments, and not these files.

rm -f /run/NetworkManager/system-connections/*
(
	set -f
	# shellcheck disable=SC2046 # one word for each argument
	/usr/libexec/nm-initrd-generator -- $(getcmdline)
)
netup initramfs start
