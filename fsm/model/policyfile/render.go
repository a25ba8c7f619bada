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

// Render writes a file that Apply reads back to an equal policy. It has every
// section, empty ones too, so applying it replaces everything. It marks only
// the queues that are closed, so it never opens one that was closed since.
func Render(policy *model.Policy) []byte {
	var out bytes.Buffer
	for _, section := range outline(policy) {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		if err := encoder.Encode(block(section)); err != nil {
			panic(err) // only text that is not UTF-8 can fail, and Apply admits none
		}
		_ = encoder.Close() // a buffer takes every write
	}
	return out.Bytes()
}

// field is a key and its value. One with no value is not written.
type field struct {
	key  string
	node *yaml.Node
}

// outline spells out a policy's sections, for Render and Diff alike.
func outline(p *model.Policy) []field {
	return []field{
		{"settings", block(
			field{"worker_timeout", duration(p.Settings.WorkerTimeout)},
			field{"kill_grace", duration(p.Settings.KillGrace)},
			field{"keep_finished", duration(p.Settings.KeepFinished)},
			field{"max_finished", plain(p.Settings.MaxFinished)},
			field{"max_user_jobs", plain(p.Settings.MaxUserJobs)},
			field{"trust_worker_root", plain(p.Settings.TrustWorkerRoot)},
		)},
		{"scheduler", block(field{"policy", word(p.Scheduler.Policy)})},
		{"admins", block(field{"users", words(p.Admins.Users)}, field{"groups", words(p.Admins.Groups)})},
		{"resources", block(counts(p.Resources)...)},
		{"queues", list(p.Queues, outlineQueue)},
		{"shares", block(
			field{"projects", inline(counts(p.Shares.Projects)...)},
			field{"users", inline(counts(p.Shares.Users)...)},
			field{"half_life", duration(p.Shares.HalfLife)},
		)},
		{"limits", list(p.Limits, outlineLimit)},
		{"reservations", list(p.Reservations, outlineReservation)},
	}
}

func outlineQueue(q model.Queue) *yaml.Node {
	var labels []field
	for _, label := range q.Require {
		labels = append(labels, field{label.Key, word(label.Value)})
	}
	return block(
		field{"name", word(q.Name)},
		field{"default", unlessZero(q.Default, plain)},
		field{"priority", unlessZero(q.Priority, plain)},
		field{"users", words(q.Allowed.Users)},
		field{"groups", words(q.Allowed.Groups)},
		field{"require", inline(labels...)},
		field{"default_time", unlessZero(q.DefaultTime, duration)},
		field{"max_time", unlessZero(q.MaxTime, duration)},
		field{"default_mem", unlessZero(q.DefaultMem, size)},
		field{"default_mem_per_slot", unlessZero(q.DefaultMemPerSlot, size)},
		field{"max_mem", unlessZero(q.MaxMem, size)},
		field{"preempts", words(q.Preempts)},
		field{"closed", unlessZero(q.Closed, plain)},
	)
}

func outlineLimit(l model.Limit) *yaml.Node {
	var per []string
	for i, kept := range []bool{l.Per.User, l.Per.Queue, l.Per.Project, l.Per.Host} {
		if kept {
			per = append(per, []string{"user", "queue", "project", "host"}[i])
		}
	}
	most := counts(l.Max)
	for i, amount := range l.Max {
		if amount.Name == model.Mem {
			most[i].node = size(amount.N)
		}
	}
	return block(
		field{"name", word(l.Name)},
		field{"match", inline(
			field{"users", words(l.Match.Users)},
			field{"queues", words(l.Match.Queues)},
			field{"projects", words(l.Match.Projects)},
			field{"hosts", words(l.Match.Hosts)},
		)},
		field{"per", words(per)},
		field{"max", inline(most...)},
	)
}

func outlineReservation(r model.Reservation) *yaml.Node {
	return block(
		field{"name", word(r.Name)},
		field{"hosts", words(r.Hosts)},
		field{"start", plain(r.Start.Wall().Format(time.RFC3339Nano))},
		field{"end", plain(r.End.Wall().Format(time.RFC3339Nano))},
		field{"users", words(r.Users)},
	)
}

func counts(amounts model.Amounts) []field {
	var fields []field
	for _, amount := range amounts {
		fields = append(fields, field{amount.Name, plain(amount.N)})
	}
	return fields
}

func block(fields ...field) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields {
		if f.node != nil {
			node.Content = append(node.Content, word(f.key), f.node)
		}
	}
	return node
}

func list[T any](items []T, write func(T) *yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		node.Content = append(node.Content, write(item))
	}
	return node
}

func inline(fields ...field) *yaml.Node { return oneLine(block(fields...)) }

func words(names []string) *yaml.Node { return oneLine(list(names, word)) }

func oneLine(node *yaml.Node) *yaml.Node {
	if len(node.Content) == 0 {
		return nil
	}
	node.Style = yaml.FlowStyle
	return node
}

// word writes users' text, in quotes where YAML would take it for something else.
func word(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text == "<<" { // the library does not quote the merge key
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func plain[T any](v T) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)} }

func unlessZero[T comparable](v T, write func(T) *yaml.Node) *yaml.Node {
	if v == *new(T) {
		return nil
	}
	return write(v)
}

func duration(d time.Duration) *yaml.Node { return plain(units.Duration(d)) }

// size picks a short spelling, in a large unit, that reads back to exactly n bytes.
func size(n int64) *yaml.Node {
	best := strconv.FormatInt(n, 10) + "B"
	for i, name := range []string{"KB", "MB", "GB", "TB", "PB"} {
		unit := int64(1) << (10 * (i + 1))
		thousandths := (n*1000 + unit - 1) / unit // rounded up, as reading rounds down
		number := fmt.Appendf(nil, "%d.%03d", thousandths/1000, thousandths%1000)
		text := string(bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))) + name
		if back, err := units.ParseSize(text); err == nil && back == n && n >= unit && len(text) <= len(best)+1 {
			best = text
		}
	}
	return plain(best)
}
