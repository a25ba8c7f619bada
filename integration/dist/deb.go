package main

import (
	"cmp"
	"crypto/md5"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	configFile = "etc/xce/agent.yaml"

	controlFormat = `Package: xce
Version: %s
Architecture: %s
Maintainer: %s
Installed-Size: %d
Section: admin
Priority: optional
Description: batch scheduler for compute clusters
 One binary is the command line, the controller and the worker. Controllers
 keep their state in a replicated log, and jobs run on through restarts and
 upgrades of the service.
`
	changelogFormat = "xce (%s) unstable; urgency=medium\n\n  * The changes are in CHANGELOG.md.\n\n -- %s  %s\n"
)

// debianVersion keeps the order of semantic versions, in which 1.0.0-rc1 comes before 1.0.0.
func debianVersion(version string) string {
	return strings.ReplaceAll(strings.Replace(version, "-", "~", 1), "-", ".")
}

func (r *release) deb() (file, error) {
	files, err := r.tree("/usr", "zsh/vendor-completions")
	if err != nil {
		return file{}, err
	}
	version, maintainer := debianVersion(r.version), cmp.Or(os.Getenv("MAINTAINER"), "xce <xce@packages.invalid>")
	files = under("usr", append(files,
		file{"share/doc/xce/changelog.gz", 0o644, compress(fmt.Appendf(nil, changelogFormat, version, maintainer, r.time.Format(time.RFC1123Z)))},
		file{"share/lintian/overrides/xce", 0o644, source("lintian-overrides")},
	))
	var sums []byte
	var kilobytes int
	for _, f := range files {
		sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(f.data), f.name)
		kilobytes += (len(f.data) + 1023) / 1024
	}
	control, controlErr := tarball(rooted([]file{
		{"control", 0o644, fmt.Appendf(nil, controlFormat, version, r.arch, maintainer, kilobytes)},
		{"conffiles", 0o644, []byte("/" + configFile + "\n")},
		{"md5sums", 0o644, sums},
		{"postinst", 0o755, source("postinst")},
		{"prerm", 0o755, source("prerm")},
		{"postrm", 0o755, source("postrm")},
	}), r.time)
	data, err := tarball(rooted(append(files, file{configFile, 0o600, sampleConfig()})), r.time)
	deb := ar([]file{{"debian-binary", 0, []byte("2.0\n")}, {"control.tar.gz", 0, control}, {"data.tar.gz", 0, data}}, r.time)
	return file{fmt.Sprintf("xce_%s_%s.deb", version, r.arch), 0o644, deb}, errors.Join(controlErr, err)
}
