package jobspec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/agent/server/validate"
	"xce/fsm/model"
)

const maxKeptVariables = 256

// containerOf checks a container. The caller decides whether an image is required.
func containerOf(c *api.Container) (*model.Container, error) {
	if c == nil {
		return nil, nil
	}
	mounts, err := mountsOf(c.Mounts)
	err = cmp.Or(err, checkImage(c.Image), validate.Text("the container's directory", c.WorkDir, validate.MaxPath))
	if err == nil && c.Name != "" {
		err = validate.AsInvalid(model.CheckName("container", c.Name))
	}
	switch {
	case err != nil:
		return nil, err
	case c.WorkDir != "" && !path.IsAbs(c.WorkDir):
		return nil, validate.Errorf("the container's directory must be an absolute path, not %.80q", c.WorkDir)
	case len(c.KeepEnv) > maxKeptVariables:
		return nil, validate.Errorf("a container may name %d variables, not %d", maxKeptVariables, len(c.KeepEnv))
	}
	for _, name := range c.KeepEnv {
		if name == "" || len(name) > validate.MaxWord || strings.ContainsAny(name, "=\x00") {
			return nil, validate.Errorf("%.40q is not the name of a variable", name)
		}
	}
	return &model.Container{
		Image: c.Image, Mounts: mounts, WorkDir: c.WorkDir, Name: c.Name, ImageEnv: c.ImageEnv, KeepEnv: c.KeepEnv,
		NoHome: c.NoHome, Writable: c.Writable, RemapRoot: c.RemapRoot, Entrypoint: c.Entrypoint,
	}, nil
}

func checkImage(image string) error {
	if err := validate.Text("the image", image, validate.MaxPath); err != nil || image == "" || path.IsAbs(image) {
		return err
	}
	scheme, name, found := strings.Cut(image, "://")
	if !found || scheme == "" || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz") != "" || name == "" || strings.ContainsAny(name, " \t\n") {
		return validate.Errorf("the image must be an absolute path or a name such as docker://alpine, not %.80q", image)
	}
	return nil
}

func mountsOf(given []api.Mount) (mounts []model.Mount, err error) {
	if len(given) > api.MaxMounts {
		return nil, validate.Errorf("a container may have %d mounts, not %d; mount a folder that holds several", api.MaxMounts, len(given))
	}
	for _, m := range given {
		m.Target = cmp.Or(m.Target, m.Source)
		if err := cmp.Or(checkMountPath("source", m.Source), checkMountPath("target", m.Target)); err != nil {
			return nil, err
		}
		mount := model.Mount{Source: m.Source, Target: path.Clean(m.Target), ReadOnly: m.ReadOnly}
		switch at := slices.IndexFunc(mounts, func(other model.Mount) bool { return other.Target == mount.Target }); {
		case mount.Target == "/":
			return nil, validate.Errorf("a mount at / would hide the image; give it another target")
		case at < 0:
			mounts = append(mounts, mount)
		case mounts[at] != mount:
			return nil, validate.Errorf("two different mounts have the target %.80q; keep one", mount.Target)
		}
	}
	return mounts, nil
}

func checkMountPath(side, name string) error {
	if !path.IsAbs(name) {
		return validate.Errorf("a mount's %s must be an absolute path, not %.80q", side, name)
	}
	return validate.Text("a mount's "+side, name, validate.MaxPath)
}

func containerToAPI(c *model.Container) *api.Container {
	if c == nil {
		return nil
	}
	container := &api.Container{
		Image: c.Image, WorkDir: c.WorkDir, Name: c.Name, ImageEnv: c.ImageEnv, KeepEnv: c.KeepEnv,
		NoHome: c.NoHome, Writable: c.Writable, RemapRoot: c.RemapRoot, Entrypoint: c.Entrypoint,
	}
	for _, mount := range c.Mounts {
		container.Mounts = append(container.Mounts, api.Mount(mount))
	}
	return container
}
