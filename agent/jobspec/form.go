// Package jobspec declares each of a job's options once, as a row in table.go. The rows give the commands
// their flags and directives, check a request and turn it into a model.Spec or a patch, and describe a stored job.
package jobspec

import (
	"iter"
	"sync"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

// Form holds one job in each of its representations, and the rows that point into them.
type Form struct {
	Values
	rows []option
}

// Values is the content of a Form.
type Values struct {
	Submit api.SubmitRequest
	Modify api.ModifyRequest
	// The flags that a command has yet to turn into fields of Submit.
	Append bool
	Image  string
	Mounts []api.Mount

	spec    model.Spec
	request model.Request
	launch  model.Launch
	cpuBind model.CPUBindMode // kept apart from the launch's binding, which may be nil
	logged  state.Modify      // the command that a modification becomes

	job     api.Job
	details api.Details
}

// NewForm returns an empty form.
func NewForm() *Form {
	f := new(Form)
	f.rows = f.table()
	return f
}

// forms holds empty forms, so that a server need not build the rows again for each job that it checks.
var forms = sync.Pool{New: func() any { return NewForm() }}

func borrowForm() *Form { return forms.Get().(*Form) }

func (f *Form) giveBack() {
	f.Values = Values{}
	forms.Put(f)
}

// Flags yields the options that have a flag. They set the form's values.
func (f *Form) Flags() iter.Seq[Flag] {
	return func(yield func(Flag) bool) {
		for _, row := range f.rows {
			if flag := row.asFlag(); flag.Name != "" && !yield(flag) {
				return
			}
		}
	}
}
