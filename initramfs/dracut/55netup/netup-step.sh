#!/bin/sh
# Sourced by the initqueue twice a second. The queue gives up on the root when
# its counter, main_loop, passes $RDRETRY.
# shellcheck disable=SC1090,SC2034,SC2154

# A fetcher that waits, or Ignition until it has its config, may be about to
# create the root. Leave the CPU to it.
if [ -e /run/netup/initramfs/fetching ] || { [ -e /run/ignition/neednet ] && [ ! -e /run/ignition.json ]; }; then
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
	"retry "*)
		# An attempt can take minutes, which count toward rd.retry.
		read -r netup_began _ </proc/uptime
		netup_link=${netup_step#retry }
		# These hooks, and not netroot, log in to the firmware's targets and fetch live.updates=.
		for netup_hook in "$hookdir"/initqueue/online/iscsiroot.sh "$hookdir"/initqueue/online/*-fetch-liveupdate.sh; do
			[ ! -e "$netup_hook" ] || . "$netup_hook"
		done
		[ ! -x /sbin/netroot ] || /sbin/netroot "$netup_link"
		read -r netup_ended _ </proc/uptime
		# As in the queue itself, the time at a passphrase prompt does not.
		for netup_prompt in /run/systemd/ask-password/ask.*; do
			[ -e "$netup_prompt" ] || main_loop=$((main_loop + 2 * (${netup_ended%.*} - ${netup_began%.*})))
		done
		;;
	wait) main_loop=0 ;;
	give-up) main_loop=$RDRETRY ;;
	esac
	break
done
