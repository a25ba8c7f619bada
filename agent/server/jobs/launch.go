package jobs

import (
	"net"
	"path"
	"strings"

	"xce/agent/api"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/model"
)

func checkArgs(args []string, launch *model.Launch) error {
	if launch.Script == (model.Text{}) && (len(args) == 0 || args[0] == "") {
		return validate.Errorf("there is nothing to run; give a command or a script")
	}
	size := len(launch.Env.String())
	for i, arg := range args {
		if strings.ContainsRune(arg, 0) {
			return validate.Errorf("word %d of the command holds a NUL byte, which no program can be given", i+1)
		}
		size += len(arg) + 1
	}
	if size > api.MaxArgsWithEnv {
		return validate.Errorf("the command and its environment have %d bytes, which is above the limit of %d MB; pass long lists in a file",
			size, api.MaxArgsWithEnv>>20)
	}
	return nil
}

// supplyDefaults gives a command that names no directory, or no environment,
// what the caller would have after logging in.
func supplyDefaults(c *rpc.Call, command *api.Command) error {
	if command.Dir != "" && len(command.Env) > 0 {
		return nil
	}
	entry, err := c.Server.Auth.Users.Lookup(c.Name, false)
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
			return validate.Errorf("%s has no home directory on the leading controller; say where the job runs, with \"dir\"", c.Name)
		}
	}
	return nil
}

// withLaunchAddress gives srun's tasks the address of the host that srun runs on, which scripts use as a rendezvous address.
func withLaunchAddress(c *rpc.Call, launch *model.Launch) *model.Launch {
	node := c.Leadership.View().Node(c.Via)
	if node == nil || c.Token != "" { // a token's bearer may be anywhere
		return launch
	}
	address, _, _ := net.SplitHostPort(node.Addr)
	return launch.With([]string{"SLURM_LAUNCH_NODE_IPADDR=" + address, "SLURM_SRUN_COMM_HOST=" + address})
}
