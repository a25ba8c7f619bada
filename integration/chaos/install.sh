#!/bin/sh
# Installs what the chaos tests need to cut the network and to make disks.
set -e
command -v nft >/dev/null && command -v ip >/dev/null && command -v mkfs.ext4 >/dev/null && exit
apt-get update -q
DEBIAN_FRONTEND=noninteractive apt-get install -qy nftables iproute2 e2fsprogs
