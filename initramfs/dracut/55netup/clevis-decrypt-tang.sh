#!/bin/sh
# Starts the network once a disk turns out to have a tang pin, which a generic
# image cannot know beforehand. It does not wait: clevis tries again by itself,
# and another pin or a passphrase may open the disk first.
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

if [ ! -e /run/netup/initramfs/wanted ]; then
	netup initramfs need </dev/null >/dev/null 2>&1 &
fi
exec clevis-decrypt-tang "$@"
