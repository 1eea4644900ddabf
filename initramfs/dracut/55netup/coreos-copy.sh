#!/bin/sh
# Runs before and after CoreOS's copy of the installer's keyfiles, to see whether there were any.
# The files themselves cannot tell: the installer may have had them from the generator too.
set -e
folder=/run/NetworkManager/system-connections

case $1 in
before)
	mkdir -p $folder
	mv $folder $folder.generated
	;;
after)
	for file in "$folder"/*; do
		[ -e "$file" ] || break
		rm -r $folder.generated
		mkdir -p /etc/netup
		: >/etc/netup/use-keyfiles
		exit
	done
	rm -rf $folder
	mv $folder.generated $folder
	;;
esac
