#!/bin/sh
# Installs what the tests need to check units, manual pages and completions.
set -e
command -v systemd-analyze >/dev/null && command -v man >/dev/null &&
	[ -e /usr/share/bash-completion/bash_completion ] && exit
apt-get update -q
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends systemd man-db bash-completion
