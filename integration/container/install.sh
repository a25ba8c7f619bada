#!/bin/sh
# Installs Apptainer, where the users that the tests act as can reach it, and busybox and MPI for its images.
set -e
apptainer=/var/cache/xce-tests/apptainer
packages="busybox-static mount util-linux iproute2 gcc libc6-dev openmpi-bin libopenmpi-dev mpich libmpich-dev"
# shellcheck disable=SC2086
if ! dpkg -s $packages >/dev/null 2>&1; then
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
fi
[ -x $apptainer/bin/apptainer ] && exit
umask 022
micromamba create -qy -p $apptainer -c conda-forge apptainer=1.4
