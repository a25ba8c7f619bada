package admin

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/base"
	"xce/cli/format"
	"xce/cli/render"
)

func queueCommand(a *base.App) *cobra.Command {
	return base.Group("queue", "See, open and close queues",
		listNamed(a, "List the queues", api.QueueList,
			[]string{"NAME", "STATE", "DEFAULT", "PRIORITY", "MAX-TIME", "WAITING", "RUNNING"}, queueRow),
		showNamed(a, "Describe a queue", api.QueueShow, queuePage),
		switchNamed(a, "open", "Let a queue take and start jobs", "Opened queue", api.QueueOpen),
		switchNamed(a, "close", "Make a queue take no new jobs, and start none", "Closed queue", api.QueueClose))
}

func queueState(q api.Queue) string {
	if q.Open {
		return "OPEN"
	}
	return "CLOSED"
}

func queueRow(q api.Queue) []string {
	return []string{q.Name, queueState(q), format.Yes(q.Default), fmt.Sprint(q.Priority), format.Limit(q.MaxTime),
		fmt.Sprint(q.Waiting), fmt.Sprint(q.Running)}
}

func queuePage(q api.Queue) *render.Page {
	var page render.Page
	page.Add("Queue", q.Name)
	page.Add("State", queueState(q))
	page.Add("Default", format.Yes(q.Default))
	page.Add("Priority", fmt.Sprint(q.Priority))
	page.Add("Waiting", fmt.Sprint(q.Waiting))
	page.Add("Running", fmt.Sprint(q.Running))
	page.Add("Users", strings.Join(q.Users, ", "))
	page.Add("Groups", strings.Join(q.Groups, ", "))
	page.Add("Requires", format.Labels(q.Require))
	page.Add("Default time", format.Limit(q.DefaultTime))
	page.Add("Max time", format.Limit(q.MaxTime))
	if q.DefaultMemPerSlot > 0 {
		page.Add("Default memory", format.Size(q.DefaultMemPerSlot)+" for each slot")
	} else {
		page.Add("Default memory", format.Size(q.DefaultMem))
	}
	page.Add("Max memory", format.Size(q.MaxMem))
	page.Add("Preempts", strings.Join(q.Preempts, ", "))
	return &page
}
