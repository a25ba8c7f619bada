package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/render"
)

func (a *app) queueCommand() *cobra.Command {
	return group("queue", "See, open and close queues",
		listNamed(a, "List the queues", api.QueueList,
			[]string{"NAME", "STATE", "DEFAULT", "PRIORITY", "MAX-TIME", "WAITING", "RUNNING"}, queueRow),
		showNamed(a, "Describe a queue", api.QueueShow, queuePage),
		a.switchNamed("open", "Let a queue take and start jobs", "Opened queue", api.QueueOpen),
		a.switchNamed("close", "Make a queue take no new jobs, and start none", "Closed queue", api.QueueClose))
}

func queueState(q api.Queue) string {
	if q.Open {
		return "OPEN"
	}
	return "CLOSED"
}

func queueRow(q api.Queue) []string {
	return []string{q.Name, queueState(q), formatFlag(q.Default), fmt.Sprint(q.Priority), formatLimit(q.MaxTime),
		fmt.Sprint(q.Waiting), fmt.Sprint(q.Running)}
}

func queuePage(q api.Queue) *render.Page {
	var page render.Page
	page.Add("Queue", q.Name)
	page.Add("State", queueState(q))
	page.Add("Default", formatFlag(q.Default))
	page.Add("Priority", fmt.Sprint(q.Priority))
	page.Add("Waiting", fmt.Sprint(q.Waiting))
	page.Add("Running", fmt.Sprint(q.Running))
	page.Add("Users", strings.Join(q.Users, ", "))
	page.Add("Groups", strings.Join(q.Groups, ", "))
	page.Add("Requires", formatLabels(q.Require))
	page.Add("Default time", formatLimit(q.DefaultTime))
	page.Add("Max time", formatLimit(q.MaxTime))
	if q.DefaultMemPerSlot > 0 {
		page.Add("Default memory", formatSize(q.DefaultMemPerSlot)+" for each slot")
	} else {
		page.Add("Default memory", formatSize(q.DefaultMem))
	}
	page.Add("Max memory", formatSize(q.MaxMem))
	page.Add("Preempts", strings.Join(q.Preempts, ", "))
	return &page
}
