package status

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"xce/cli/slurm/option"
	"xce/fsm/model"
)

const oddName = "a\x1b[2J\nb\u00e9"

// Whatever the format, a job's name stays text, and columns with widths stand under their headers.
func FuzzLayout(f *testing.F) {
	f.Add("%.18i %9P|%3j%.30j", false)
	f.Add("%all", false)
	f.Add("JobID:.18,name,Partition:4|", true)
	j, fields := newJob(cannedJob("9", oddName, model.Runs, "", ran(-1)), nil), (&session{now: noon}).jobFields(memory)
	f.Fuzz(func(t *testing.T, format string, long bool) {
		layout, err := parseLayout(fields, format, ifElse(long, format, ""))
		if err != nil || len(format) > 200 || !utf8.ValidString(format) || strings.ContainsFunc(format, unicode.IsControl) {
			return
		}
		sized := true
		for _, column := range layout.columns {
			sized = sized && column.width > 0
		}
		checkLine(t, layout.header(), layout.line(j), sized)
	})
}

func FuzzTable(f *testing.F) {
	f.Add("JobID%-4,jobname%5,st,JobName%40,user%00")
	f.Add("state%-9223372036854775808")
	r, fields := record{job: newJob(cannedJob("9", oddName, model.Runs, "", ran(-1)), nil)}, (&sacct{session: &session{now: noon}}).fields()
	f.Fuzz(func(t *testing.T, format string) {
		if table, err := newTable(tableStyle{}, fields, option.SplitList(format)); err == nil && len(format) <= 200 {
			checkLine(t, table.join(false, tableField[record].header), table.line(r), true)
		}
	})
}

func checkLine(t *testing.T, header, line string, sized bool) {
	if strings.ContainsFunc(line, unicode.IsControl) || sized && utf8.RuneCountInString(header) != utf8.RuneCountInString(line) {
		t.Errorf("got\n%.200q\n%.200q", header, line)
	}
}

// Text is never taken for a part of a time, as it would be in one of Go's layouts.
func FuzzStrftime(f *testing.F) {
	f.Add("Jan 2 15:04 100%", "%F %T %s%%")
	f.Fuzz(func(t *testing.T, text, format string) {
		want, wantErr := strftime(noon, format)
		got, err := strftime(noon, strings.ReplaceAll(text, "%", "%%")+format)
		if (err == nil) != (wantErr == nil) || err == nil && got != text+want {
			t.Errorf("got %q, %v; want %q, %v", got, err, text+want, wantErr)
		}
	})
}
