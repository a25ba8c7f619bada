package agent

import (
	"os/exec"
)

func (c *Config) setContainerRuntime(text string) error { return c.setHook(&c.ContainerRuntime, text) }

// containerRuntime returns the path of the host's, or "" if it has none.
func (c *Config) containerRuntime() string {
	if c.ContainerRuntime != "" {
		return c.ContainerRuntime
	}
	for _, name := range [...]string{"apptainer", "singularity"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}
