package policyfile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"xce/fsm/model"
	"xce/fsm/model/units"
)

func readQueues(v value, current *model.Policy) []model.Queue {
	items := v.namedItems("queue", "default", "priority", "users", "groups", "require",
		"default_time", "max_time", "default_mem", "default_mem_per_slot", "max_mem", "preempts", "closed")
	if len(items) == 0 {
		queues := model.DefaultPolicy().Queues
		queues[0].Closed = isClosed(current, queues[0].Name)
		return queues
	}
	queues := make([]model.Queue, len(items))
	for i, item := range items {
		queues[i] = readQueue(item, isClosed(current, item.name))
	}
	chooseDefault(v, items, queues)
	readPreempts(items, queues)
	return queues
}

func isClosed(policy *model.Policy, name string) bool {
	queue := policy.Queue(name)
	return queue != nil && queue.Closed
}

func readQueue(item named, closed bool) model.Queue {
	f := item.fields
	queue := model.Queue{
		Name:        item.name,
		Default:     f["default"].boolOr(false),
		Priority:    int32(f["priority"].numberOr(0, math.MinInt32, math.MaxInt32)),
		Allowed:     readPeople(f),
		Require:     readLabels(f["require"]),
		DefaultTime: f["default_time"].durationOr(0, 0),
		MaxTime:     f["max_time"].durationOr(0, 0),
		DefaultMem:  f["default_mem"].size(),
		MaxMem:      f["max_mem"].size(),
		Closed:      f["closed"].boolOr(closed),

		DefaultMemPerSlot: f["default_mem_per_slot"].size(),
	}
	above := func(usual, most value) {
		usual.fail("queue %q: %s %.40q is above %s %.40q; lower the one or raise the other", item.name, usual.key, usual.text(), most.key, most.text())
	}
	if queue.MaxTime > 0 && queue.DefaultTime > queue.MaxTime {
		above(f["default_time"], f["max_time"])
	}
	mem := f["default_mem"]
	if queue.DefaultMemPerSlot > 0 {
		if mem = f["default_mem_per_slot"]; queue.DefaultMem > 0 {
			mem.fail("queue %q has both default_mem, which is for each task, and default_mem_per_slot; keep one", item.name)
		}
	}
	if queue.MaxMem > 0 && mem.size() > queue.MaxMem {
		above(mem, f["max_mem"])
	}
	if mem.size() > model.MaxAmount {
		mem.fail("%s: %s is more than any job may ask for; a bare number is megabytes", mem.key, units.Size(mem.size()))
	}
	return queue
}

func readLabels(v value) []model.Label {
	var labels []model.Label
	for _, entry := range v.pairs("{gpu: a100}") {
		if err := checkWords(entry.key); err != nil {
			entry.fail("%s: %v", v.key, err)
		}
		if strings.Contains(entry.key, "=") {
			entry.fail("%s: a label's name cannot have =; write it like {gpu: a100}", v.key)
		}
		entry.check(checkText(entry.text()))
		labels = append(labels, model.Label{Key: entry.key, Value: entry.text()})
	}
	slices.SortFunc(labels, model.Label.Compare)
	return labels
}

// chooseDefault leaves exactly one queue marked: the one that the file marks,
// else the only queue, else normal.
func chooseDefault(section value, items []named, queues []model.Queue) {
	marked, implied := -1, -1
	for i, queue := range queues {
		switch mark := items[i].fields["default"]; {
		case queue.Default && marked >= 0:
			mark.fail("queues %q and %q are both the default; keep one", queues[marked].Name, queue.Name)
		case queue.Default:
			marked = i
		case mark.blank() && (len(queues) == 1 || queue.Name == "normal"):
			implied = i
		}
	}
	switch {
	case marked >= 0:
	case implied >= 0:
		queues[implied].Default = true
	default:
		section.fail(`no queue is the default; give one "default: true"`)
	}
}

// readPreempts comes last, because a queue may name one that follows it.
func readPreempts(items []named, queues []model.Queue) {
	policy := model.Policy{Queues: queues}
	checkQueue := existing(policy.QueueNames())
	priorities := map[string]int32{}
	for _, queue := range queues {
		priorities[queue.Name] = queue.Priority
	}
	for i, queue := range queues {
		queues[i].Preempts = items[i].fields["preempts"].names(func(victim string) error {
			switch priority, known := priorities[victim]; {
			case !known:
				return checkQueue(victim)
			case victim == queue.Name:
				return fmt.Errorf("queue %q cannot preempt itself; name queues of lower priority", victim)
			case priority >= queue.Priority:
				return fmt.Errorf("queue %q (priority %d) cannot preempt %q (priority %d); give it the higher priority",
					queue.Name, queue.Priority, victim, priority)
			}
			return nil
		})
	}
}
