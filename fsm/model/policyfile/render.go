package policyfile

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"xce/fsm/model"
	"xce/fsm/model/units"
)

// Render writes a file that Apply reads back to an equal policy. The file has every section, even empty ones, so
// applying it replaces everything. It never says "closed: false", so applying it does not open a queue that was closed
// after it was written.
func Render(policy *model.Policy) []byte {
	var out bytes.Buffer
	for _, section := range sectionsAsYAML(policy) {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		if err := encoder.Encode(blockMapping(section)); err != nil {
			panic(err) // only text that is not UTF-8 can fail, and Apply admits none
		}
		_ = encoder.Close() // a buffer takes every write
	}
	return out.Bytes()
}

// field is a key and its value. A field whose node is nil is not written.
type field struct {
	key  string
	node *yaml.Node
}

// sectionsAsYAML returns a policy's sections as YAML, for Render and Diff alike.
func sectionsAsYAML(p *model.Policy) []field { return writeKeys(sections(p, p)) }

func blockMapping(fields ...field) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields {
		if f.node != nil {
			node.Content = append(node.Content, stringNode(f.key), f.node)
		}
	}
	return node
}

func sequence[T any](items []T, write func(T) *yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		node.Content = append(node.Content, write(item))
	}
	return node
}

func flowMapping(fields ...field) *yaml.Node { return flowStyleOrNil(blockMapping(fields...)) }

func stringList(names []string) *yaml.Node { return flowStyleOrNil(sequence(names, stringNode)) }

func flowStyleOrNil(node *yaml.Node) *yaml.Node {
	if len(node.Content) == 0 {
		return nil
	}
	node.Style = yaml.FlowStyle
	return node
}

// stringNode writes a string, in quotes where YAML would read it as another type.
func stringNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text == "<<" { // the library does not quote the merge key
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func plainNode[T any](v T) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)} }

// sizeNode picks a short spelling, in a large unit, that reads back to exactly n bytes.
func sizeNode(n int64) *yaml.Node {
	best := strconv.FormatInt(n, 10) + "B"
	for i, name := range []string{"KB", "MB", "GB", "TB", "PB"} {
		unit := int64(1) << (10 * (i + 1))
		thousandths := (n*1000 + unit - 1) / unit // rounded up, because ParseSize rounds down
		number := fmt.Appendf(nil, "%d.%03d", thousandths/1000, thousandths%1000)
		text := string(bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))) + name
		if back, err := units.ParseSize(text); err == nil && back == n && n >= unit && len(text) <= len(best)+1 {
			best = text
		}
	}
	return plainNode(best)
}

// ParseValue converts a value that Render wrote under a key: a size to an int64 of bytes, and a duration to a
// time.Duration. It returns any other text unchanged, as it does for a key that this build does not know.
func ParseValue(name, text string) any {
	k := findKey(sections(new(model.Policy), nil), name)
	if _, isDuration := k.field.(*time.Duration); isDuration {
		d, _ := units.ParseDuration(text) // cannot fail: Render wrote it
		return d
	}
	if k.isSize || name == model.Mem { // mem is a resource, within a limit's max
		bytes, _ := units.ParseSize(text)
		return bytes
	}
	return text
}

// findKey returns the key of that name at any depth, or the zero key.
func findKey(keys []key, name string) key {
	for _, k := range keys {
		if k.name != name {
			k = findKey(k.children, name)
		}
		if k.name == name {
			return k
		}
	}
	return key{}
}
