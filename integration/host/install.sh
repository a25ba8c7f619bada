#!/bin/sh
# Installs what the host tests need to make disks, to run mpirun and to boot a virtual machine.
# The kernel is only unpacked: it does not become this machine's.
set -e
packages="e2fsprogs mount util-linux qemu-system-x86 busybox-static cpio iproute2 openmpi-bin"
kernel=/var/cache/xce-tests/vmlinuz
# shellcheck disable=SC2086
dpkg -s $packages >/dev/null 2>&1 && [ -s $kernel ] && exit
apt-get update -q
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages

[ -s $kernel ] && exit
download=$(mktemp -d)
trap 'rm -rf "$download"' EXIT
chown _apt "$download"
cd "$download"
apt-get download -q "$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')"
dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards './boot/vmlinuz-*'
install -D -m 644 boot/vmlinuz-* $kernel
