package server

import (
	"context"
	"encoding/json"
	"encoding/pem"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/docs"
	"xce/fsm/model"
	"xce/fsm/model/policyfile"
	"xce/fsm/state"
)

// reading makes a handler of a function of the present state.
func reading[Request, Reply any](answer func(*call, *state.State, Request) (Reply, error)) handler[Request, Reply] {
	return func(ctx context.Context, c *call, request Request) (reply Reply, err error) {
		view, err := c.read(ctx)
		if err != nil {
			return reply, err
		}
		return answer(c, view, request)
	}
}

func listing[Reply any](list func(*state.State) Reply) handler[api.None, Reply] {
	return reading(func(_ *call, view *state.State, _ api.None) (Reply, error) { return list(view), nil })
}

func showing[Reply any](show func(*state.State, string) (Reply, error)) handler[api.NameRequest, Reply] {
	return reading(func(_ *call, view *state.State, request api.NameRequest) (Reply, error) {
		return show(view, request.Name)
	})
}

func showWorker(c *call, view *state.State, request api.NameRequest) (api.Worker, error) {
	worker, err := describe.Worker(view, request.Name, c.viewer())
	c.server.addLoad(&worker)
	return worker, err
}

func aboutJobs[Request, Reply any](answer func(*describe.Jobs, Request) (Reply, error)) handler[Request, Reply] {
	return reading(func(c *call, view *state.State, request Request) (Reply, error) {
		jobs := c.server.explainer.JobsOf(view, c.Leadership.Now(), c.viewer())
		return answer(jobs.WithSamples(c.server.Dispatcher.Samples), request)
	})
}

func aboutJob[Reply any](answer func(*describe.Jobs, model.Target) (Reply, error)) handler[api.JobRequest, Reply] {
	return aboutJobs(func(jobs *describe.Jobs, request api.JobRequest) (reply Reply, err error) {
		target, err := describe.ParseID(request.ID)
		if err != nil {
			return reply, err
		}
		return answer(jobs, target)
	})
}

func showConfig(view *state.State) api.Config {
	return api.Config{YAML: string(policyfile.Render(view.Policy)), Policy: api.PolicyOf(view.Policy)}
}

func reportUsage(c *call, view *state.State, request api.UsageRequest) ([]api.Usage, error) {
	return describe.Usage(view, c.Leadership.Now(), request)
}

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

func showCaller(_ context.Context, c *call, _ api.None) (api.User, error) {
	return api.User{Name: c.Name, UID: c.UID, Admin: c.Admin, Confined: c.is(workerRoots)}, nil
}

func showOpenAPI(context.Context, api.None) (json.RawMessage, error) {
	return json.RawMessage(docs.OpenAPI), nil
}

func (s *Server) showAuthority(context.Context, api.None) (api.Authority, error) {
	return api.Authority{PEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Identity.CA()}))}, nil
}
