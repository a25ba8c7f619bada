#!/bin/sh
# Installs the workflow engine that the full tests run.
set -e
packages="snakemake"
# shellcheck disable=SC2086
dpkg -s $packages >/dev/null 2>&1 && exit
apt-get update -q
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
