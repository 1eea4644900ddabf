#!/bin/sh
# Sourced by the initqueue twice a second. The queue gives up on the root when
# its counter, main_loop, passes $RDRETRY.
# shellcheck disable=SC2034

# A waiting fetcher may be about to create the root. Leave the CPU to it.
if [ -e /run/netup/initramfs/fetching ]; then
	main_loop=0
	netup_round=$((${netup_round:-0} + 1))
	[ $((netup_round % 8)) -eq 0 ] || return 0
fi

while [ -e /run/netup/initramfs/wanted ] && netup_step=$(netup initramfs step); do
	case $netup_step in
	"link "*)
		netup_link=${netup_step#link }
		source_hook initqueue/online "$netup_link"
		[ ! -x /sbin/netroot ] || /sbin/netroot "$netup_link"
		continue
		;;
	wait) main_loop=0 ;;
	give-up) main_loop=$RDRETRY ;;
	esac
	break
done
