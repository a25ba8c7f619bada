package repl

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"xce/cli/render"
)

// maxListed bounds the choices that Tab shows.
const maxListed = 40

// fromTerminal returns a reader of edited lines, or nil if there is no terminal.
// The terminal is raw only while a line is typed, so Ctrl-C ends a long command.
func (p Prompt) fromTerminal(in io.Reader, out io.Writer) func() (string, error) {
	keyboard, isFile := in.(*os.File)
	if !isFile || !term.IsTerminal(int(keyboard.Fd())) || !render.IsTerminal(out) {
		return nil
	}
	fd := int(keyboard.Fd())
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, out}, "")
	editor.AutoCompleteCallback = func(line string, at int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		completed, choices := p.complete(line[:at])
		if len(choices) > maxListed {
			choices = append(choices[:maxListed], "...")
		}
		if len(choices) > 1 {
			fmt.Fprintln(editor, strings.Join(choices, "  "))
		}
		return completed + line[at:], len(completed), true
	}
	fmt.Fprintln(out, p.Greeting)
	return func() (string, error) {
		savedState, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = editor.SetSize(width, height) // a failed write shows in ReadLine
		}
		editor.SetPrompt(p.Label())
		line, err := editor.ReadLine()
		_ = term.Restore(fd, savedState) // it fails only if the terminal is gone
		if err != nil {
			fmt.Fprintln(out)
		}
		return line, err
	}
}

// complete extends the last word of a line to the longest prefix that its choices share, and returns the choices too.
func (p Prompt) complete(line string) (completed string, choices []string) {
	cut := strings.LastIndexByte(line, ' ') + 1
	before, partial := strings.Fields(line[:cut]), line[cut:]
	for _, command := range p.Commands {
		switch name := strings.Fields(command.Name); {
		case len(before) < len(name) && slices.Equal(before, name[:len(before)]):
			choices = append(choices, name[len(before)])
		case slices.Equal(before, name) && command.Choices != nil:
			choices = append(choices, command.Choices()...)
		}
	}
	choices = slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, partial) })
	slices.Sort(choices)
	switch choices = slices.Compact(choices); len(choices) {
	case 0:
		return line, nil
	case 1:
		return line[:cut] + choices[0] + " ", choices
	}
	shared := choices[0]
	for !strings.HasPrefix(choices[len(choices)-1], shared) {
		shared = shared[:len(shared)-1]
	}
	return line[:cut] + shared, choices
}
