#!/bin/bash
# dracut's own "network" module picks the provider from a fixed list. This one
# is found first. It picks netup when netup was asked for, and is otherwise
# dracut's own.
# shellcheck disable=SC2154 # dracut sets the variables

netup_asked_for() {
	dracut_module_included netup && return 0
	[[ " $force_add_dracutmodules " == *" netup "* ]] && return 0
	[[ " $dracutmodules $add_dracutmodules " == *" netup "* && " $omit_dracutmodules " != *" netup "* ]]
}

# Calls one function of dracut's module. Fails if dracut has no such module.
netup_call_original() {
	local hook=$1 moddir
	shift
	for moddir in "$dracutbasedir"/modules.d/[4-9][0-9]network; do
		[[ -f $moddir/module-setup.sh ]] || return 1
		eval "$hook() { return 0; }"
		# shellcheck disable=SC1091
		. "$moddir/module-setup.sh"
		"$hook" "$@"
		return
	done
}

check() {
	netup_call_original check "$@"
	local answer=$?
	# 255 is "only for another module's sake".
	((answer == 255)) && netup_asked_for && return 0
	return $answer
}

depends() {
	if netup_asked_for; then
		echo netup
	else
		netup_call_original depends
	fi
}

installkernel() { netup_call_original installkernel; }

install() { netup_call_original install; }
