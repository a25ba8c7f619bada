package supervisor

import (
	"io"
	"os"
	"testing"
	"time"

	"xce/agent/supervisor/client"
	"xce/agent/supervisor/protocol"
)

func TestCheckThatTheSupervisorCutsShortIsNoVerdict(t *testing.T) {
	h := newHost(t, setup{})
	program := h.path("check")
	h.succeed(h.shell(`printf '#!/bin/sh\n: >"$0.began"\nexec sleep 600\n' >` + program + " && chmod +x " + program))
	result := make(chan error, 1)
	go func() {
		_, err := client.Check(t.Context(), h.dir, protocol.Check{Hook: protocol.Hook{Path: program, Timeout: time.Hour}})
		result <- err
	}()
	h.eventually("the check has begun", func() bool { _, err := os.Stat(program + ".began"); return err == nil })
	h.conn.Close() // as an agent does to replace an idle supervisor
	if <-result == nil {
		t.Error("the check's death was taken for its result")
	}
}

func TestTailKeepsOneShortCleanLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "",
		"\n \n":                   "",
		"one\ntwo\n\n":            "two",
		"10%\r20%\r\n":            "20%",
		"a\x00b\x1b[0m\xff":       "a b [0m?",
		string(make([]byte, 1e6)): "",
	} {
		var output tail
		_, _ = io.WriteString(&output, text)
		equal(t, output.lastLine(), want)
		equal(t, len(output.text) <= hookTailBytes, true)
	}
}
