package rig

import (
	"path/filepath"
	"strconv"
	"strings"
)

// Shell is the Prefix that starts an agent from a shell, once script has succeeded there.
func Shell(script string) []string {
	return []string{"sh", "-c", script + ` && exec "$@"`, "sh"}
}

// Quote makes text one word of a shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Without is the Prefix that starts an agent in a mount namespace where dir is empty. It takes root.
func Without(dir string) []string {
	return PrivateMounts("mount -t tmpfs -o size=1m,mode=755 xce-rig " + Quote(dir))
}

// SmallTmp is the Prefix that starts an agent in a mount namespace whose /tmp
// holds 1 MB, besides the cluster's folder and the binary. It takes root.
func (c *Cluster) SmallTmp() []string {
	c.t.Helper()
	tmp := c.folder("tmp-")
	script := "mount -t tmpfs -o size=1m xce-rig " + Quote(tmp)
	for _, path := range []string{c.Dir, Binary(c.t)} {
		if within, found := strings.CutPrefix(path, "/tmp/"); found {
			create, target := "touch", filepath.Join(tmp, within)
			if path == c.Dir {
				create = "mkdir"
			}
			script += " && mkdir -p " + Quote(filepath.Dir(target)) + " && " + create + " " + Quote(target) +
				" && mount --bind " + Quote(path) + " " + Quote(target)
		}
	}
	return PrivateMounts(script + " && mount --no-mtab --move " + Quote(tmp) + " /tmp")
}

// PrivateMounts is Shell in a mount namespace of its own. It takes root.
func PrivateMounts(script string) []string {
	return append([]string{"unshare", "--mount", "--propagation", "private"}, Shell(script)...)
}

// Path returns a way to what the running agent knows as path, in its own mount namespace.
func (n *Node) Path(path string) string { return "/proc/" + strconv.Itoa(n.PID()) + "/root" + path }
