package integration

import (
	"strings"
	"testing"

	"xce/integration/rig"
)

func TestBadInputGetsOneLineAndChangesNothing(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	d := newDesk(t, c, c.Controller("c1", "--slots", "1"))
	d.write("crlf.sh", "#!/bin/sh\r\ntrue\r\n")
	d.write("bom.sh", "\ufeff#!/bin/sh\ntrue\n")
	d.write("directive.sh", "#!/bin/sh\n\n#XCE --slots many\ntrue\n")
	for _, bad := range []struct {
		status        int
		command, text string
	}{
		{2, "job submit --slot 2 true", `did you mean "--slots"`},
		{2, "job sumbit true", `did you mean "submit"`},
		{2, "job submit --mem 4X true", "4X"},
		{2, "job submit --time soon true", "soon"},
		{2, "job submit --array 5-1 true", "5-1"},
		{2, "job submit", "missing COMMAND"},
		{2, "job show seven", "seven"},
		{1, "job submit --queue nromal true", `did you mean "normal"`},
		{1, "job submit --after ok:99 true", "99"},
		{1, "job submit --script absent.sh", "absent.sh"},
		{1, "job submit --script crlf.sh", "Windows line end"},
		{1, "job submit --script bom.sh", "byte-order mark"},
		{1, "job submit --script directive.sh", "line 3"},
		{1, "job show 99", "99"},
		{1, "job wait 99", "99"},
		{1, "job logs 99", "99"},
		{1, "job kill 99", "99"},
		{1, "worker drain c2", `did you mean "c1"`},
		{1, "cluster remove c1", "c1"},
		{3, "job list --addr " + d.path("absent"), "start one with `xce agent`"},
	} {
		d.wantOneLine(bad.status, bad.text, strings.Fields(bad.command)...)
	}
	d.want("jobs", d.Must("job", "list", "--all", "--json"), "[]")
	d.want("the first id", d.Submit("true"), "1")
	d.wantDone("1")
}
