package server

import (
	"os/user"
	"path"

	"xce/agent/api"
)

// supplyDefaults gives a command that names no directory, or no environment,
// what the caller would have after logging in.
func (c *call) supplyDefaults(command *api.Command) error {
	if command.Dir != "" && len(command.Env) > 0 {
		return nil
	}
	entry, err := c.server.users.user(c.Name, user.Lookup)
	if err != nil {
		return err
	}
	home := ""
	if entry != nil && path.IsAbs(entry.HomeDir) {
		home = entry.HomeDir
	}
	if len(command.Env) == 0 {
		command.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "USER=" + c.Name, "LOGNAME=" + c.Name}
		if home != "" {
			command.Env = append(command.Env, "HOME="+home)
		}
	}
	if command.Dir == "" {
		if command.Dir = home; home == "" {
			return invalid("%s has no home directory on the leading controller; say where the job runs, with \"dir\"", c.Name)
		}
	}
	return nil
}
