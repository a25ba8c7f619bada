package server

import (
	"xce/agent/api"
	"xce/fsm/state"
)

func listShares(c *call, view *state.State, _ api.None) ([]api.FairShare, error) {
	view = view.Fork()
	view.Now = max(view.Now, c.Leadership.Now()) // averages have moved since the last entry
	shares := []api.FairShare{}
	for account := range view.Accounts() {
		weight := view.Policy.Shares.Projects.Get(account.Project)
		if account.User != "" {
			weight = view.Policy.Shares.Users.Get(account.User)
		}
		shares = append(shares, api.FairShare{
			Project: account.Project, User: account.User, Weight: max(weight, 1),
			Holding: float64(view.Holding(account)) / state.Whole, Average: float64(view.History(account).Average) / state.Whole,
		})
	}
	return shares, nil
}
