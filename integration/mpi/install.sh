#!/bin/sh
# Installs Debian's MPICH and Open MPI 4, Slurm's PMI-2 client, and conda-forge's Open MPI 5.
set -e
packages="gcc libc6-dev iproute2 openmpi-bin libopenmpi-dev mpich libmpich-dev libpmi2-0-dev"
# shellcheck disable=SC2086
if ! dpkg -s $packages >/dev/null 2>&1; then
	apt-get update -q
	# shellcheck disable=SC2086
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
fi
prefix=$(cd "$(dirname "$0")/../.." && pwd)/bin/openmpi5
[ -x "$prefix/bin/mpirun" ] && exit
command -v micromamba >/dev/null || { echo "Open MPI 5 comes from conda-forge; install micromamba first." >&2; exit 1; }
micromamba create -qy -p "$prefix" -c conda-forge 'openmpi=5'
