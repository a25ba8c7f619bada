package job

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
)

// containerOptions are the flags that put a command in a container.
type containerOptions struct {
	image  string
	mounts []api.Mount
}

func (o *containerOptions) addFlags(flags *pflag.FlagSet) {
	flags.Var(arg.Into(&o.image, parse.Text), "container", "run each task in `IMAGE`: a file, a folder or a docker:// name")
	flags.Var(arg.Append(&o.mounts, parseMount),
		"mount", "show the host's `SRC[:DST[:ro]]` in the container; repeatable")
}

func parseMount(text string) (api.Mount, error) {
	parts := append(strings.Split(text, ":"), "", "")
	mount := api.Mount{Source: parts[0], Target: parts[1], ReadOnly: parts[2] == "ro"}
	switch given := len(parts) - 2; {
	case mount.Source == "" || given > 3 || given == 3 && parts[2] != "ro" && parts[2] != "rw":
		return mount, fmt.Errorf("%.80q is not SRC[:DST[:ro]]; write it like /data or /data:/mnt:ro", text)
	case given > 1 && !filepath.IsAbs(mount.Target):
		return mount, fmt.Errorf("in %.80q, DST must be an absolute path; write it like /data:/data:ro", text)
	}
	return mount, nil
}

// container returns the container, if any, with its paths made absolute.
func (o *containerOptions) container() (*api.Container, error) {
	if o.image == "" && len(o.mounts) == 0 {
		return nil, nil
	}
	var err error
	absolute := func(name string) string {
		name, absErr := filepath.Abs(name)
		err = errors.Join(err, absErr)
		return name
	}
	container := &api.Container{Image: o.image}
	if o.image != "" && !strings.Contains(o.image, "://") {
		container.Image = absolute(o.image)
	}
	for _, mount := range o.mounts {
		mount.Source = absolute(mount.Source)
		container.Mounts = append(container.Mounts, mount)
	}
	return container, err
}
