package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
)

func readAll(from io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(from, api.MaxScript+1))
	if len(data) > api.MaxScript {
		err = fmt.Errorf("it is larger than the limit of %d MB", api.MaxScript>>20)
	}
	return string(data), err
}

// readScript returns the batch script, and the name that a job of it has by default.
func (c *command) readScript(typed layer, operands []string) (script, name string, err error) {
	if wrapped, ok := typed["wrap"]; ok {
		if len(operands) > 0 {
			return "", "", slurmErrorf("Script arguments not permitted with --wrap option")
		}
		return "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n" + wrapped + "\n", "wrap", nil
	}
	from, name := c.stdin, "sbatch"
	if len(operands) > 0 {
		file, err := os.Open(operands[0])
		if err != nil {
			return "", "", slurmErrorf("Unable to open file %s: %w", operands[0], errors.Unwrap(err))
		}
		defer file.Close()
		from, name = file, filepath.Base(operands[0])
	}
	if script, err = readAll(from); err != nil {
		return "", "", fmt.Errorf("cannot read the batch script: %w", err)
	}
	if flaw := flawOf(script); flaw != "" {
		return "", "", errors.New(flaw)
	}
	return script, name, nil
}

func flawOf(script string) string {
	firstLine, _, _ := strings.Cut(script, "\n")
	switch {
	case script == "":
		return "Batch script is empty!"
	case strings.TrimSpace(script) == "":
		return "Batch script contains only whitespace!"
	case strings.HasPrefix(script, "\ufeff"), strings.HasPrefix(script, "\xff\xfe"), strings.HasPrefix(script, "\xfe\xff"):
		return "Batch script begins with a byte-order mark; save it as UTF-8 without one."
	case strings.Contains(script, "\x00"):
		return "Batch script contains NUL bytes, so it is UTF-16 or not text; save it as UTF-8."
	case !strings.HasPrefix(script, "#!"):
		return "This does not look like a batch script. The first line must start with #! followed by the path to an interpreter, as in #!/bin/sh"
	case strings.Contains(script, "\r\n"):
		return `Batch script contains DOS line breaks (\r\n) instead of expected UNIX line breaks (\n); convert it with dos2unix.`
	case strings.Contains(firstLine, "\r"):
		return `Batch script has carriage returns (\r) for line breaks; save it with UNIX line breaks (\n).`
	}
	return ""
}

// directives reads the #SBATCH lines above a script's first command. It also
// returns the first line there that is meant for another scheduler.
func directives(script string) (_ layer, foreign string, err error) {
	var words []string
	number := 0
	for line := range strings.Lines(script) {
		number++
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			break
		}
		if foreign == "" && (strings.HasPrefix(line, "#PBS ") || strings.HasPrefix(line, "#BSUB ")) {
			foreign = strings.Fields(line)[0]
		}
		if rest, ok := strings.CutPrefix(line, "#SBATCH"); ok {
			if words, err = appendWords(words, strings.TrimSuffix(rest, "\n")); err != nil {
				return nil, "", fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	given, stray, err := option.ParseLeading(specsOf(sbatch), words)
	switch {
	case err != nil:
		return nil, "", syntaxError{err}
	case len(stray) > 0:
		return nil, "", optionErrorf("Invalid directive found in batch script: %.60s", strings.Trim(fmt.Sprintf("%+q", stray[0]), `"`))
	}
	return layerOf(given), foreign, nil
}

// appendWords splits as Slurm does: a backslash escapes anywhere, and a # starts a
// comment even within a word.
func appendWords(words []string, line string) ([]string, error) {
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(line) && (line[i] != '#' || quote != 0); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line):
			i++
			word, inWord = append(word, line[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case quote == 0 && (c == ' ' || c == '\t'):
			if inWord {
				words, word, inWord = append(words, string(word)), word[:0], false
			}
		case quote == 0 && (strings.HasPrefix(line[i:], "\u00a0") || strings.HasPrefix(line[i:], "\u201c") || strings.HasPrefix(line[i:], "\u2018")):
			return nil, errors.New("it has a no-break space or a curly quote, as word processors write them; retype it, or put it in plain quotes")
		default:
			word, inWord = append(word, c), true
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c is not closed", quote)
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}
