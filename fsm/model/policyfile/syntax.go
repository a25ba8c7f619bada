package policyfile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parse returns a file's documents. They are safe to walk: no alias contains itself, or expands beyond maxExpanded.
func parse(file File, firstErr *error) []value {
	start := value{file: file.Name, line: 1, firstErr: firstErr}
	if len(file.Data) > MaxFileSize {
		start.fail("the file is above the limit of 1 MB; is it a policy file?")
	}
	if *firstErr != nil {
		return nil
	}
	roots, err := decode(file.Data)
	if err != nil {
		lines := linesUpToError(file.Data, err)
		start.line = len(lines)
		start.fail("%s", explainSyntaxError(err, lines))
		return nil
	}
	var documents []value
	budget := maxExpanded
	for _, root := range roots {
		document := start.child("", root)
		if document.checkNode(root, 0, &budget); *firstErr != nil {
			return nil
		}
		documents = append(documents, document)
	}
	return documents
}

func decode(data []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// linesUpToError returns the shortest prefix of the file that fails with err, which locates the mistake. The library's
// own line number is that of the enclosing block, or is missing.
func linesUpToError(data []byte, err error) []string {
	newline := "\n"
	if bytes.HasPrefix(data, []byte("\xff\xfe")) { // little-endian UTF-16
		newline = "\n\x00"
	}
	lines := strings.SplitAfter(string(data), newline)
	last := sort.Search(len(lines)-1, func(i int) bool {
		_, prefixErr := decode([]byte(strings.Join(lines[:i+1], "")))
		return prefixErr != nil && prefixErr.Error() == err.Error()
	})
	return lines[:last+1]
}

// explainSyntaxError rewrites the library's error with advice. The mistake is on the last of the lines.
func explainSyntaxError(err error, lines []string) string {
	line := lines[len(lines)-1]
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(problem, "line ") {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t-\x00"))]
	advice := "check the indentation, brackets and quotes"
	switch {
	case strings.Contains(problem, "UTF-") || strings.Contains(problem, "Unicode") || strings.Contains(problem, "control characters"):
		advice = "save the file as plain UTF-8 text"
	case strings.Contains(indent, "\t"):
		return "this line is indented with a tab; YAML needs spaces"
	case strings.Contains(line+lines[max(0, len(lines)-2)], "\u00a0"):
		return "this line or the one above has a no-break space; retype it with plain spaces"
	case strings.HasPrefix(line, "```"):
		return "this line is a Markdown fence; remove it"
	case strings.Contains(problem, "max depth"):
		return tooDeep
	case strings.Contains(line, "hosts") && (strings.ContainsAny(line, "*?") || strings.Count(line, "[") > 1):
		advice = `put host patterns in quotes, as in ["*-gpu", "node[1-4]"]`
	case strings.Contains(problem, "unknown anchor"):
		advice = "define it with & earlier in the same file"
	}
	return "not valid YAML: " + problem + "; " + advice
}

const tooDeep = "nested beyond the limit of 32 levels; look for unclosed brackets or an alias that contains itself"

// checkNode walks a node through its aliases, as the readers will, and subtracts each node's size from the budget.
func (v value) checkNode(node *yaml.Node, depth int, budget *int) {
	plainTags := []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!map", "!!seq", "!!merge"}
	v.line = node.Line
	*budget -= 1 + len(node.Value)
	switch {
	case *v.firstErr != nil:
	case depth > maxDepth:
		v.fail(tooDeep)
	case *budget < 0:
		v.fail("aliases expand the file beyond the limit of 2 MB; use fewer")
	case node.Kind == yaml.AliasNode:
		v.checkNode(node.Alias, depth+1, budget)
	case !slices.Contains(plainTags, node.Tag):
		v.fail("%.40q is a YAML tag, which policy files do not use; write the value itself, in quotes if it starts with !", node.Tag)
	default:
		for _, child := range node.Content {
			v.checkNode(child, depth+1, budget)
		}
	}
}
