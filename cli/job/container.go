package job

import (
	"errors"
	"path/filepath"
	"strings"

	"xce/agent/api"
)

// container returns the container, if any, with its paths made absolute.
func (o *options) container() (*api.Container, error) {
	if o.Image == "" && len(o.Mounts) == 0 {
		return nil, nil
	}
	var err error
	absolute := func(name string) string {
		name, absErr := filepath.Abs(name)
		err = errors.Join(err, absErr)
		return name
	}
	container := &api.Container{Image: o.Image}
	if o.Image != "" && !strings.Contains(o.Image, "://") {
		container.Image = absolute(o.Image)
	}
	for _, mount := range o.Mounts {
		mount.Source = absolute(mount.Source)
		container.Mounts = append(container.Mounts, mount)
	}
	return container, err
}
