#!/bin/sh
# Installs the browser that the dashboard is tested in, and promtool for the alert rules.
set -e
command -v chromium >/dev/null && command -v chromedriver >/dev/null && command -v promtool >/dev/null && exit
apt-get update -q
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends chromium chromium-driver

# Debian has promtool in the package of the server, which installing would start.
command -v promtool >/dev/null && exit
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(cd "$scratch" && apt-get download prometheus && dpkg-deb --extract prometheus_*.deb .)
install "$scratch/usr/bin/promtool" /usr/local/bin
