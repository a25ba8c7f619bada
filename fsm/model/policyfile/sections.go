package policyfile

import (
	"strings"
	"time"

	"xce/fsm/model"
)

func readSettings(v value) model.Settings {
	f := v.record("worker_timeout", "kill_grace", "keep_finished", "max_finished", "max_user_jobs", "trust_worker_root")
	usual := model.DefaultPolicy().Settings
	return model.Settings{
		WorkerTimeout:   f["worker_timeout"].durationOr(usual.WorkerTimeout, time.Second),
		KillGrace:       f["kill_grace"].durationOr(usual.KillGrace, 0),
		KeepFinished:    f["keep_finished"].durationOr(usual.KeepFinished, time.Second),
		MaxFinished:     f["max_finished"].numberOr(usual.MaxFinished, 1, maxCount),
		MaxUserJobs:     f["max_user_jobs"].numberOr(usual.MaxUserJobs, 1, maxCount),
		TrustWorkerRoot: f["trust_worker_root"].boolOr(usual.TrustWorkerRoot),
	}
}

func readScheduler(v value) model.Scheduler {
	policy := v.record("policy")["policy"]
	if policy.blank() {
		return model.DefaultPolicy().Scheduler
	}
	policy.check(oneOf(model.PolicyDefault, model.PolicyFCFS, model.PolicyEASY)(policy.text()))
	return model.Scheduler{Policy: strings.ToLower(policy.text())}
}

func readPeople(f record) model.People {
	return model.People{Users: f["users"].names(checkUser), Groups: f["groups"].names(checkWords)}
}

// amounts reads names with quantities, and keeps zeros.
func (v value) amounts(example string, vet func(string) error, quantity func(value) int64) model.Amounts {
	quantities := map[string]int64{}
	for _, entry := range v.pairs(example) {
		if err := vet(entry.key); err != nil {
			entry.fail("%s: %v", v.key, err)
		}
		quantities[entry.key] = quantity(entry)
	}
	return model.AmountsOf(quantities)
}

func readResources(v value) model.Amounts {
	return v.amounts("{matlab: 10}", checkResource, func(count value) int64 {
		if count.key == model.Slots || count.key == model.Mem || count.key == model.Jobs || count.key == model.Pending {
			count.fail("resources: %q cannot be a cluster-wide count; cap it under limits", count.key)
		}
		return count.numberOr(0, 0, maxCount)
	})
}

func readShares(v value) model.Shares {
	f := v.record("projects", "users", "half_life")
	weight := func(share value) int64 { return share.numberOr(1, 1, maxShare) }
	return model.Shares{
		Projects: f["projects"].amounts("{chip: 3, ml: 1}", checkWords, weight),
		Users:    f["users"].amounts("{ann: 2}", checkUser, weight),
		HalfLife: f["half_life"].durationOr(model.DefaultPolicy().Shares.HalfLife, time.Second),
	}
}

func readLimits(v value, queues []string) []model.Limit {
	var limits []model.Limit
	checkQueue := existing(queues)
	for _, item := range v.namedItems("limit", "match", "per", "max") {
		match := item.fields["match"].record("users", "queues", "projects", "hosts")
		limit := model.Limit{
			Name: item.name,
			Match: model.Match{
				Users:    match["users"].names(checkUser),
				Queues:   match["queues"].names(checkQueue),
				Projects: match["projects"].names(checkWords),
				Hosts:    match["hosts"].names(checkHost),
			},
			Per: readPer(item.fields["per"]),
			Max: item.fields["max"].amounts("{slots: 8, mem: 4GB}", checkResource, func(most value) int64 {
				if most.key == model.Mem {
					return most.size()
				}
				return most.numberOr(0, 0, maxCount)
			}),
		}
		if len(limit.Max) == 0 {
			item.fail("limit %q caps nothing; add a line like max: {slots: 8}", limit.Name)
		}
		if _, given := limit.Max.Lookup(model.Pending); given && (limit.Per.Host || len(limit.Match.Hosts) > 0) {
			item.fail("limit %q caps pending jobs by host, but a job that waits has none; give pending a limit of its own", limit.Name)
		}
		limits = append(limits, limit)
	}
	return limits
}

func readPer(v value) model.Per {
	given := map[string]bool{}
	for _, word := range v.names(oneOf("user", "queue", "project", "host")) {
		given[strings.ToLower(word)] = true
	}
	return model.Per{User: given["user"], Queue: given["queue"], Project: given["project"], Host: given["host"]}
}

// checkKeptLimits refuses new queues that leave a limit in force without its queue.
func checkKeptLimits(queues value, policy *model.Policy) {
	if queues.node == nil {
		return
	}
	checkQueue := existing(policy.QueueNames())
	for _, limit := range policy.Limits {
		for _, name := range limit.Match.Queues {
			if checkQueue(name) != nil {
				queues.fail("this removes queue %q, which limit %q matches; keep the queue, or apply new limits with it", name, limit.Name)
				return
			}
		}
	}
}

func readReservations(v value) []model.Reservation {
	var reservations []model.Reservation
	for _, item := range v.namedItems("reservation", "hosts", "start", "end", "duration", "users") {
		start, end := readWindow(item)
		reservations = append(reservations, model.Reservation{
			Name:  item.name,
			Hosts: item.fields["hosts"].names(checkHost),
			Start: start,
			End:   end,
			Users: item.fields["users"].names(checkUser),
		})
	}
	return reservations
}

func readWindow(item named) (from, to model.Time) {
	start, end, duration := item.fields["start"], item.fields["end"], item.fields["duration"]
	if start.blank() {
		item.fail("reservation %q has no start; add a line like start: 2030-01-31T08:00:00Z", item.name)
		return 0, 0
	}
	from = start.clusterTime(start.instant())
	switch {
	case end.blank() && duration.blank():
		item.fail("reservation %q never ends; add an end or a duration", item.name)
	case end.blank():
		to = duration.clusterTime(from.Wall().Add(duration.durationOr(0, time.Second)))
	case duration.blank():
		if to = end.clusterTime(end.instant()); to <= from {
			end.fail("reservation %q must end after its start, %s", item.name, start.text())
		}
	default:
		duration.fail("reservation %q has both an end and a duration; keep one", item.name)
	}
	return from, to
}
