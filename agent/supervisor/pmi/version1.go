package pmi

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
)

// request is the fields of one message.
type request map[string]string

// parseV1 parses a PMI-1 message, such as "cmd=get key=a\n". It returns nil until data holds a complete line.
func parseV1(data []byte) (request, []byte, error) {
	line, rest, complete := bytes.Cut(data, []byte{'\n'})
	if len(line) > maxMessage {
		return nil, nil, fmt.Errorf("a line of more than %d bytes", maxMessage)
	}
	if !complete {
		return nil, nil, nil
	}
	r := request{}
	for text := string(line); text != ""; {
		var name string
		name, text, _ = strings.Cut(strings.TrimLeft(text, " "), "=")
		if name == "value" || name == "message" { // these come last, and may hold spaces
			r[name], text = text, ""
		} else {
			r[name], text, _ = strings.Cut(text, " ")
		}
	}
	if r["cmd"] == "" && r["mcmd"] == "" {
		return nil, nil, fmt.Errorf("a line with no command, %.40q", line)
	}
	return r, rest, nil
}

func (c *client) replyV1(command, format string, args ...any) {
	c.out = fmt.Appendf(c.out, "cmd=%s %s\n", command, fmt.Sprintf(format, args...))
}

func (w *World) handleV1(rank int, c *client) {
	r := c.request
	switch command := cmp.Or(r["cmd"], r["mcmd"]); {
	case command == "init":
		if c.version = 1; r["pmi_version"] == "2" {
			c.version = 2
		}
		c.replyV1("response_to_init", "rc=0 pmi_version=%d pmi_subversion=%d", c.version, 2-c.version)
	case command == "abort":
		w.abort(rank, r["exitcode"], r["message"])
	case c.version == 0:
		w.Fail(1, fmt.Sprintf("rank %d sent the PMI command %.40q before init", rank, command))
	case command == "get_maxes":
		c.replyV1("maxes", "rc=0 kvsname_max=%d keylen_max=%d vallen_max=%d", maxKVSName, maxKey, maxValue)
	case command == "get_appnum":
		c.replyV1("appnum", "rc=0 appnum=0")
	case command == "get_universe_size":
		c.replyV1("universe_size", "rc=0 size=%d", w.size)
	case command == "get_my_kvsname":
		c.replyV1("my_kvsname", "rc=0 kvsname=%s", w.name)
	case command == "put":
		if errMsg := w.put(r["key"], r["value"]); errMsg != "" {
			c.replyV1("put_result", "rc=-1 msg=%s", errMsg)
		} else {
			c.replyV1("put_result", "rc=0")
		}
	case command == "get":
		// A newline could only have come from a rank that speaks PMI-2.
		if value, found := w.get(r["key"]); found && !strings.Contains(value, "\n") {
			c.replyV1("get_result", "rc=0 value=%s", value)
		} else {
			c.replyV1("get_result", "rc=-1 msg=key_not_found")
		}
	case command == "barrier_in":
		w.enterBarrier(c)
	case command == "finalize":
		c.version = 0 // a script may go on to run another MPI program
		c.replyV1("finalize_ack", "rc=0")
	case command == "spawn":
		w.refuseSpawn(rank)
	default:
		c.replyV1(strings.TrimSuffix(command, "_name")+"_result", "rc=-1 msg=not_supported")
	}
}
