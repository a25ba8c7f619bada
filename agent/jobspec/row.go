package jobspec

import (
	"cmp"
	"reflect"

	"xce/agent/wire"
)

// row describes one option, whose value is a V in the API and an S in the state.
// Its pointers lead into a Form. A row leaves out what does not apply to its option.
type row[V, S any] struct {
	// On a command line, and in a #XCE directive. A repeated flag adds to a list or a map, and replaces any other value.
	flag, help string
	parse      func(string) (V, error) // nil for a switch
	keyed      bool                    // a list of KEY=VALUE, in which a later item overrides an earlier one with its key

	// In a submit.
	given  *V                 // in api.SubmitRequest
	check  func(V) (S, error) // nil to store the value as it is
	stored *S                 // in model.Spec

	// In a modification. Each points to a field that holds either the value or a pointer to it, and is zero for no change.
	modify any // in api.ModifyRequest
	patch  any // in state.Modify

	// In job show.
	load    func(S) V // undoes check; nil to show the value as it is stored
	shown   *V        // in api.Details
	listed  any       // in place of shown: points to the field of api.Job, which package describe fills in
	private bool      // only the job's owner and admins see it
	section Section
	label   string
	format  func(V) string // nil to format the value by its type
}

// plain is the row of an option that has the same type in the API and in the state.
type plain[T any] = row[T, T]

// option is a row of any type.
type option interface {
	asFlag() Flag                           // its name is empty if the option has no flag
	store() error                           // checks given, and sets stored
	takeModified() bool                     // copies modify to given, and reports whether it was set
	addToPatch()                            // copies stored to patch
	isDescribed(seesPrivate bool) bool      // reports whether describe applies for such a viewer
	describe()                              // sets shown from stored
	line(Section) (label string, value any) // the label is empty if the option is not set, or is in another section
}

// Flag is an option in the form of a command-line flag.
type Flag struct {
	Name, Help string
	Switch     *bool                   // nil if the flag takes a value
	Set        func(text string) error // parses and sets the value; not for a switch
	// Clear is nil unless the flag's values add up to one list. It empties that list.
	Clear func()
	// Modify is nil unless job modify takes the flag. It copies the flag's value to the form's Modify.
	Modify func()
	// ModifiesWhole says that job modify replaces the whole list or map, so that an empty argument is valid, and clears it.
	ModifiesWhole bool
}

func (r *row[V, S]) asFlag() Flag {
	if r.flag == "" {
		return Flag{}
	}
	flag, kind := Flag{Name: r.flag, Help: r.help, Set: r.set}, reflect.TypeFor[V]().Kind()
	flag.Switch, _ = any(r.given).(*bool)
	if kind == reflect.Slice && !r.keyed {
		flag.Clear = func() { *r.given = *new(V) }
	}
	if r.modify != nil {
		_, whole := r.modify.(**V)
		flag.Modify, flag.ModifiesWhole = func() { setOptional(r.modify, *r.given) }, whole && (kind == reflect.Slice || kind == reflect.Map)
	}
	return flag
}

func (r *row[V, S]) set(text string) error {
	parsed, err := r.parse(text)
	if err != nil {
		return err
	}
	switch given, more := reflect.ValueOf(r.given).Elem(), reflect.ValueOf(parsed); {
	case given.Kind() == reflect.Slice:
		given.Set(reflect.AppendSlice(given, more))
	case given.Kind() == reflect.Map && !given.IsNil():
		for key, value := range more.Seq2() {
			given.SetMapIndex(key, value)
		}
	default:
		*r.given = parsed
	}
	return nil
}

func (r *row[V, S]) store() (err error) {
	if r.check != nil {
		*r.stored, err = r.check(*r.given)
	} else if r.stored != nil {
		*r.stored = *any(r.given).(*S)
	}
	return err
}

func (r *row[V, S]) takeModified() bool {
	if r.modify == nil || reflect.ValueOf(r.modify).Elem().IsZero() {
		return false
	}
	if pointer, is := r.modify.(**V); is {
		*r.given = **pointer
	} else {
		*r.given = *r.modify.(*V)
	}
	return true
}

func (r *row[V, S]) addToPatch() {
	if r.patch != nil {
		setOptional(r.patch, *r.stored)
	}
}

// setOptional sets a field that holds either a T or a pointer to one.
func setOptional[T any](field any, value T) {
	if pointer, is := field.(**T); is {
		wire.FillNils(&value) // a nil list would be decoded as no change
		*pointer = &value
	} else {
		*field.(*T) = value
	}
}

func (r *row[V, S]) isDescribed(seesPrivate bool) bool {
	return r.shown != nil && r.stored != nil && (seesPrivate || !r.private)
}

func (r *row[V, S]) describe() {
	if r.load != nil {
		*r.shown = r.load(*r.stored)
	} else {
		*r.shown = *any(r.stored).(*V)
	}
}

func (r *row[V, S]) line(section Section) (label string, value any) {
	switch field := reflect.ValueOf(cmp.Or(r.listed, any(r.shown))).Elem(); {
	case r.section != section || field.IsZero():
		return "", nil
	case r.format != nil:
		return r.label, r.format(*r.shown)
	default:
		return r.label, field.Interface()
	}
}
