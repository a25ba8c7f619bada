#!/bin/sh
# Installs the browser that the dashboard is tested in.
set -e
command -v chromium >/dev/null && command -v chromedriver >/dev/null && exit
apt-get update -q
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends chromium chromium-driver
