package config

import (
	"fmt"
	"os/exec"
	"time"

	"xce/fsm/model/units"
	"xce/node/fsutil"
)

const maxHookTime = 24 * time.Hour

func hookOptions() []Option {
	return []Option{
		{Name: "prolog", Usage: "run the program at `PATH` before each job starts here; a failure drains this host",
			Set: func(c *Config, text string) error { return c.setExecutable(&c.Hooks.Prolog, text) }},
		{Name: "epilog", Usage: "run the program at `PATH` after each job has ended here; a failure drains this host",
			Set: func(c *Config, text string) error { return c.setExecutable(&c.Hooks.Epilog, text) }},
		{Name: "hook-timeout", Usage: "fail a prolog or an epilog after this `DURATION` (default 5m)",
			Set: func(c *Config, text string) error { return setHookTime(&c.Hooks.Timeout, text) }},
		{Name: "health-check", Usage: "run the program at `PATH` regularly, and drain this host while it fails",
			Set: func(c *Config, text string) error { return c.setExecutable(&c.Hooks.HealthCheck, text) }},
		{Name: "health-timeout", Usage: "fail a health check after this `DURATION` (default 30s)",
			Set: func(c *Config, text string) error { return setHookTime(&c.Hooks.HealthTimeout, text) }},
		{Name: "health-interval", Usage: "wait this `DURATION` between health checks (default 1m)",
			Set: func(c *Config, text string) error { return setHookTime(&c.Hooks.HealthInterval, text) }},
	}
}

// setExecutable sets the path of a program that the agent runs, and checks that it is executable.
func (c *Config) setExecutable(path *string, text string) (err error) {
	c.HasWorkerOptions = true
	if *path, err = absolute(text); err != nil {
		return err
	}
	if _, err := exec.LookPath(*path); err != nil {
		return fmt.Errorf("cannot run %.200q: %w; give the path of an executable file, without arguments", *path, fsutil.Errno(err))
	}
	return nil
}

func setHookTime(d *time.Duration, text string) (err error) {
	if *d, err = units.ParseDuration(text); err == nil && (*d <= 0 || *d > maxHookTime) {
		return fmt.Errorf("%.40q must be above 0 and at most a day", text)
	}
	return err
}

func (c *Config) setContainerRuntime(text string) error {
	return c.setExecutable(&c.ContainerRuntime, text)
}

// FindContainerRuntime returns the path of the host's container runtime, or "" if it has none.
func (c *Config) FindContainerRuntime() string {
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
