package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"xce/fsm/model"
	"xce/node/fsutil"
)

const maxConfigFile = 1 << 20

// ReadFile sets the options in a YAML file, whose keys are the flags' names. An
// option that repeats takes a list or a map.
func (c *Config) ReadFile(path string) error {
	root, err := readYAML(path)
	if err != nil || root == nil {
		return err
	}
	atLineOf := func(node *yaml.Node, err error) error { return fmt.Errorf("%s:%d: %w", path, node.Line, err) }
	if root.Kind != yaml.MappingNode {
		return atLineOf(root, errors.New("expected lines like `slots: 8`, with a space after the colon"))
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(root.Content, 2) {
		key := pair[0]
		option, err := findOption(key.Value)
		if err != nil {
			return atLineOf(key, err)
		}
		if seen[key.Value] {
			return atLineOf(key, fmt.Errorf("%s is given twice; give it once, with a list if it has several values", key.Value))
		}
		seen[key.Value] = true
		values, err := valuesOf(option, pair[1])
		if err != nil {
			return atLineOf(key, fmt.Errorf("%s: %w", key.Value, err))
		}
		for _, value := range values {
			if err := option.Set(c, value.Value); err != nil {
				return atLineOf(value, fmt.Errorf("%s: %w", key.Value, err))
			}
			if c.OnRead != nil {
				c.OnRead(option.Name, value.Value)
			}
		}
	}
	return nil
}

// readYAML returns nil for a file that holds nothing.
func readYAML(path string) (*yaml.Node, error) {
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxConfigFile+1))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; check --config", path, fsutil.Errno(err))
	}
	if len(data) > maxConfigFile {
		return nil, fmt.Errorf("%s is above the limit of 1 MB; check --config", path)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%s is not YAML: %s; look for tabs, no-break spaces and pasted markup, and save it as UTF-8",
				path, strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second document begins; take out the --- line", path, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func findOption(key string) (Option, error) {
	var names []string
	for _, option := range Options() {
		if option.Name == key {
			return option, nil
		}
		names = append(names, option.Name)
	}
	return Option{}, fmt.Errorf("unknown key %.60q%s; the keys are the flags in `xce agent --help`", key, model.Suggest(key, names))
}

// valuesOf converts a YAML value to one scalar for each use of the equivalent flag.
func valuesOf(option Option, value *yaml.Node) (values []*yaml.Node, err error) {
	switch {
	case option.Repeats && value.Kind == yaml.SequenceNode:
		for _, item := range value.Content {
			more, err := valuesOf(option, item)
			if err != nil {
				return nil, err
			}
			values = append(values, more...)
		}
		return values, nil
	case option.Repeats && value.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(value.Content, 2) {
			text, err := textOf(pair[1], option.Name != "label")
			if err != nil {
				return nil, err
			}
			if items := pair[1]; items.Kind == yaml.SequenceNode {
				text += "," // the comma tells a list of one device from a count
			}
			values = append(values, &yaml.Node{Line: pair[0].Line, Value: pair[0].Value + "=" + text})
		}
		return values, nil
	}
	text, err := textOf(value, option.Name == "join")
	return []*yaml.Node{{Line: value.Line, Value: text}}, err
}

// textOf returns a scalar's text, or a list's items joined by commas.
func textOf(value *yaml.Node, mayBeList bool) (string, error) {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	switch {
	case value.Kind == yaml.SequenceNode && mayBeList:
		var texts []string
		for _, item := range value.Content {
			text, err := textOf(item, false)
			if err != nil {
				return "", err
			}
			texts = append(texts, text)
		}
		return strings.Join(texts, ","), nil
	case value.Kind != yaml.ScalarNode:
		return "", errors.New("expected one value, not a list or a map")
	case value.Tag == "!!null" || strings.TrimSpace(value.Value) == "":
		return "", errors.New("the value is missing")
	}
	return strings.TrimSpace(value.Value), nil
}
