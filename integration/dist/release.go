package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

//go:embed files
var sources embed.FS

func source(name string) []byte {
	data, err := sources.ReadFile("files/" + name)
	if err != nil {
		panic(err)
	}
	return data
}

// release is one binary, and what it says of itself.
type release struct {
	binary        []byte
	version, arch string
	time          time.Time // of the commit
	docs          []file
}

func pack(binaries []string) (files []file, err error) {
	for _, path := range binaries {
		r, err := readRelease(path)
		if err != nil {
			return nil, err
		}
		for _, build := range []func() (file, error){r.tarball, r.deb} {
			f, err := build()
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	var sums []byte
	for _, f := range files {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(f.data), f.name)
	}
	return append(files, file{"SHA256SUMS", 0o644, sums}), nil
}

func readRelease(path string) (*release, error) {
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	r := &release{binary: binary, version: strings.TrimPrefix(info.Main.Version, "v"), arch: settings["GOARCH"]}
	if r.time, err = time.Parse(time.RFC3339, settings["vcs.time"]); err != nil {
		return nil, fmt.Errorf("%s has no version; make it in a git clone", path)
	}
	notices, err := licences(info)
	if err != nil {
		return nil, err
	}
	r.docs = []file{{"copyright", 0o644, notices}}
	err = fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && name != "." && !strings.HasPrefix(name, "docs"):
			return fs.SkipDir
		case !entry.IsDir() && (name == "README.md" || name == "CHANGELOG.md" || strings.HasPrefix(name, "docs/")):
			var data []byte
			data, err = os.ReadFile(name)
			r.docs = append(r.docs, file{name, 0o644, data})
		}
		return err
	})
	return r, err
}

// licences gathers the notices that must go with the code that is linked in.
func licences(info *buildinfo.BuildInfo) ([]byte, error) {
	args := []string{"list", "-m", "-f", "{{.Path}} {{.Version}}\t{{.Dir}}"}
	for _, module := range info.Deps {
		args = append(args, module.Path)
	}
	modules, err := exec.Command("go", args...).Output()
	if err != nil {
		return nil, fmt.Errorf("listing the modules: %w", err)
	}
	text := []byte("xce is linked with Go's standard library, whose terms are those of golang.org/x/sys,\nand with these modules. The source of each is published under its name.\n")
	for line := range strings.Lines(string(modules)) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		licences, _ := filepath.Glob(filepath.Join(dir, "LICENSE*"))
		notices, _ := filepath.Glob(filepath.Join(dir, "NOTICE*"))
		if len(licences) == 0 {
			return nil, fmt.Errorf("%s has no LICENSE file", module)
		}
		for _, path := range slices.Concat(licences, notices) {
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n==== %s ====\n\n%s", module, data)
		}
	}
	return text, nil
}

// tree returns the files that go beneath a prefix.
func (r *release) tree(prefix, zshDir string) ([]file, error) {
	files := []file{{"bin/xce", 0o755, r.binary}}
	for _, unit := range []string{"xce.service", "xce-supervisor@.service"} {
		files = append(files, file{"lib/systemd/system/" + unit, 0o644, bytes.ReplaceAll(source(unit), []byte("/usr/bin/xce"), []byte(prefix+"/bin/xce"))})
	}
	share, err := shared(zshDir)
	return slices.Concat(files, under("share", share), under("share/doc/xce", r.docs)), err
}

// tarball has no entries for folders, so unpacking it changes none that /usr/local has.
func (r *release) tarball() (file, error) {
	name := fmt.Sprintf("xce-%s-linux-%s", r.version, r.arch)
	files, err := r.tree("/usr/local", "zsh/site-functions")
	if err != nil {
		return file{}, err
	}
	data, err := tarball(under(name, append(files, file{"share/doc/xce/agent.yaml", 0o644, sampleConfig()})), r.time)
	return file{name + ".tar.gz", 0o644, data}, err
}
