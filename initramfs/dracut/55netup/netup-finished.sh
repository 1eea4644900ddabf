#!/bin/sh
# "netup status" says what the network waits for.
[ ! -e /run/netup/initramfs/hold ]
