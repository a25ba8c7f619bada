package pmi

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	lengthSize  = 6
	threadField = "thrid" //nolint:misspell // PMI's name
)

// parseV2 parses a PMI-2 message: its length in six characters, and then fields such as "cmd=kvs-get;key=a;". It
// returns nil until data holds a complete message.
func parseV2(data []byte) (request, []byte, error) {
	if len(data) < lengthSize {
		return nil, nil, nil
	}
	length, err := strconv.Atoi(strings.TrimSpace(string(data[:lengthSize])))
	if err != nil || length < 0 || length > maxMessage {
		return nil, nil, fmt.Errorf("%q in place of a length of up to %d", data[:lengthSize], maxMessage)
	}
	if data = data[lengthSize:]; len(data) < length {
		return nil, nil, nil
	}
	r := request{}
	for text := string(data[:length]); text != ""; {
		var name string
		name, text, _ = strings.Cut(text, "=")
		r[name], text = cutValue(text)
	}
	if r["cmd"] == "" {
		return nil, nil, fmt.Errorf("a message without a command, %.40q", data[:length])
	}
	return r, data[length:], nil
}

// cutValue reads a value up to its closing semicolon. Within a value, ";;" stands for one semicolon.
func cutValue(text string) (value, rest string) {
	end := 0
	for ; end < len(text) && (text[end] != ';' || strings.HasPrefix(text[end:], ";;")); end++ {
		if text[end] == ';' {
			end++
		}
	}
	return strings.ReplaceAll(text[:end], ";;", ";"), text[min(end+1, len(text)):]
}

// replyV2 replies to the client's request. fields alternates names and values. It adds rc=0 unless fields begins with "rc".
func (c *client) replyV2(fields ...string) {
	head := []string{"cmd", c.request["cmd"] + "-response"}
	if thread, has := c.request[threadField]; has {
		head = append(head, threadField, thread)
	}
	if len(fields) == 0 || fields[0] != "rc" {
		head = append(head, "rc", "0")
	}
	var body []byte
	for fields = append(head, fields...); len(fields) > 0; fields = fields[2:] {
		body = fmt.Appendf(body, "%s=%s;", fields[0], strings.ReplaceAll(fields[1], ";", ";;"))
	}
	c.out = fmt.Appendf(c.out, "%-*d%s", lengthSize, len(body), body)
}

func (c *client) replyStatusV2(errMsg string) {
	if errMsg == "" {
		c.replyV2()
	} else {
		c.replyV2("rc", "-1", "errmsg", errMsg)
	}
}

func (c *client) replyFoundV2(value string, found bool) {
	if found {
		c.replyV2("found", "TRUE", "value", value)
	} else {
		c.replyV2("found", "FALSE")
	}
}

func (w *World) handleV2(rank int, c *client) {
	switch r := c.request; r["cmd"] {
	case "fullinit":
		c.replyV2("pmi-version", "2", "pmi-subversion", "0", "rank", strconv.Itoa(rank), "size", strconv.Itoa(w.size),
			"appnum", "0", "debugged", "FALSE", "pmiverbose", "FALSE")
	case "job-getid":
		c.replyV2("jobid", w.name)
	case "kvs-put":
		c.replyStatusV2(w.put(r["key"], r["value"]))
	case "kvs-fence":
		w.enterBarrier(c)
	case "kvs-get":
		c.replyFoundV2(w.get(r["key"]))
	case "info-getjobattr":
		if r["key"] == "universeSize" {
			c.replyFoundV2(strconv.Itoa(w.size), true)
		} else {
			c.replyFoundV2(w.mapping, r["key"] == mappingKey && w.mapping != "")
		}
	case "info-putnodeattr":
		c.replyStatusV2(w.store(w.attributes, r["key"], r["value"]))
	case "info-getnodeattr":
		w.answerAttribute(c)
	case "abort":
		w.abort(rank, r["exitcode"], r["msg"])
	case "finalize":
		c.version = 0
		c.replyV2()
	case "spawn":
		w.refuseSpawn(rank)
	default:
		c.replyStatusV2("not_supported")
	}
}

// answerAttribute replies to info-getnodeattr, or leaves the client waiting if it has asked to wait for the attribute.
func (w *World) answerAttribute(c *client) {
	value, found := w.attributes[c.request["key"]]
	if c.awaiting = awaitsAttribute; found || !strings.EqualFold(c.request["wait"], "true") {
		c.awaiting = awaitsNothing
		c.replyFoundV2(value, found)
	}
}
