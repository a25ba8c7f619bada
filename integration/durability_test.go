package integration

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestAcknowledgedSubmitsSurviveTheDeathOfEveryNode(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	c.Controllers(3, "--snapshot-every", "16")
	c.Worker("w1", "--slots", "2")
	d := newDesk(t, c, c.Node("c2"))
	var ids []string
	for i := range 25 {
		ids = append(ids, d.sh("echo "+strconv.Itoa(i+1)+" >> starts; "+untilReleased))
	}
	for _, n := range c.Nodes() {
		n.Pause() // so that none outlives the others
	}
	for _, n := range c.Nodes() {
		n.Kill()
	}
	d.release()
	for _, n := range c.Nodes() {
		n.Flags = nil // they remember each other
		n.Start()
	}
	d.Must(append([]string{"job", "wait"}, ids...)...)
	d.wantEachStartedOnce(25)
	d.AwaitIdle()
}

func TestExpiredJobsKeepTheirIDsAndOutcomes(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	n := c.Controller("c1", "--slots", "2", "--snapshot-every", "2")
	d := newDesk(t, c, n)
	good, bad := d.Submit("true"), d.Submit("false")
	d.wantDone(good)
	d.wantExit(bad, "failed")
	d.Apply("settings: {keep_finished: 1s}")
	d.awaitExpiry()
	d.Apply("settings: {keep_finished: 1h}")
	n.Stop()
	_, err := os.Stat(filepath.Join(n.DataDir, "raft/snapshots/latest"))
	d.check(err)
	n.Start()
	n.Restart()

	d.want("the next id", d.Submit("true"), "3")
	d.wantOneLine(1, "expired", "job", "show", good)
	d.wantDone(d.Submit("--after", "ok:"+good, "true"), d.Submit("--after", "fail:"+bad, "true"))
	d.wantExit(d.Submit("--after", "ok:"+bad, "true"), "dependency")
}

func TestDamagedDataIsRefused(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	n := c.Controller("c1")
	d := newDesk(t, c, n)
	const marker = "a-name-to-find-in-the-log"
	id := d.Submit("--hold", "--name", marker, "true")

	refuses := func(file string, damage func(data []byte) []byte) {
		t.Helper()
		path := filepath.Join(n.DataDir, file)
		sound, err := os.ReadFile(path)
		d.check(err)
		damaged := damage(bytes.Clone(sound))
		if bytes.Equal(damaged, sound) {
			t.Fatalf("%s was not damaged", file)
		}
		d.check(os.WriteFile(path, damaged, 0o600))
		d.wantOneLine(1, "damaged", append(n.Args(), "--log-level", "off")...)
		d.check(os.WriteFile(path, sound, 0o600))
	}
	halve := func(data []byte) []byte { return data[:len(data)/2] }

	n.Kill()
	refuses("raft/raft.db", func(data []byte) []byte {
		return bytes.ReplaceAll(data, []byte(marker), []byte(strings.ToUpper(marker)))
	})
	refuses("raft/raft.db", func(data []byte) []byte { return data[:9000] })
	refuses("raft/raft.db", func([]byte) []byte { return nil })
	refuses("node.json", halve)
	n.Start()
	d.want("name", d.Job(id).Name, marker)

	n.Stop() // which takes a snapshot
	refuses("raft/snapshots/latest", func(data []byte) []byte { data[len(data)/2] ^= 1; return data })
	refuses("raft/snapshots/latest", halve)
	n.Start()
	d.want("state", d.Job(id).State, model.Hold)
}
