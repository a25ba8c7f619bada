package rig

import (
	"path/filepath"
	"strings"
)

// exitUnavailable is a command's status when the cluster does not answer.
const exitUnavailable = 3

// verify records what the cluster has done and recomputes every decision in it,
// so that every test is also a test of replay. It passes over a cluster that the
// test has left without a leader, in other hands, or compacting at full speed.
func (c *Cluster) verify() {
	c.t.Helper()
	n := c.runningController()
	if n == nil || c.t.Failed() {
		return
	}
	client, file := n.For(c.t).Client, filepath.Join(c.Dir, "whole.xrec")
	switch result := client.Run("sim", "record", file, "--since", "1d", "--for", "0s", "--timeout", "2s"); {
	case result.Status == 0:
		client.Must("sim", "replay", file, "--verify")
	case result.Status == exitUnavailable, strings.Contains(result.Stderr, "only an admin"), strings.Contains(result.Stderr, "fell behind"):
		c.t.Logf("the cluster's decisions were not verified: %s", result.Stderr)
	default:
		c.t.Fatalf("recording the cluster: %v", result)
	}
}
