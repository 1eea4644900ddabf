# Run by the Makefile, in the folder that "make install" has filled.
name: netup
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: net
priority: optional
maintainer: The netup project
license: Apache-2.0
description: |
  network manager that says "online" only when a packet can leave
  netup brings up NICs, bonds, bridges, VLANs, VRFs and tunnels, in the
  initramfs and on the booted system. It reads /etc/network/interfaces, the
  kernel arguments, and the files of NetworkManager and systemd-networkd.
  Installing it changes nothing until it is turned on.
contents:
  - {src: usr, dst: /usr, type: tree}
scripts:
  postinstall: scripts/postinstall
  preremove: scripts/preremove
  postremove: scripts/postremove
