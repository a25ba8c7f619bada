package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/compat"
	"xce/cli/compat/getopt"
	"xce/cli/compat/table"
	"xce/cli/slurm/option"
	"xce/cli/slurm/report"
)

const sacctmgrUsage = "list|show user|account|association|cluster|qos [NAME] [withassoc] [where user=|account=LIST] [format=LIST]"

// association is a user and an account. xce lets every user submit to every project, so every such pair is an association.
type association struct{ user, account string }

type sacctmgr struct {
	*report.Session
	style           report.TableOptions
	withAssoc       bool
	format          []string
	users, accounts []string
	clustersOrQOS   []string
}

// Sacctmgr is the sacctmgr command.
func Sacctmgr(s *report.Session, args []string) error {
	c := sacctmgr{Session: s}
	words, err := s.Parse(args, report.Syntax{Operands: sacctmgrUsage, Flags: c.style.FlagsAnd(
		getopt.Bool("s|associations", &c.withAssoc),
	), NoOps: "i|immediate Q|quiet r|readonly", Refused: "v|verbose json yaml"})
	switch {
	case err != nil:
		return err
	case len(words) == 1 && report.Abbreviates(words[0], "version", 4):
		s.Println(option.Version)
		return nil
	case len(words) > 0 && !report.Abbreviates(words[0], "list", 2) && !report.Abbreviates(words[0], "show", 2):
		return fmt.Errorf("%w; shares and limits are set with xce config apply", report.Unsupported("command", words[0]))
	case len(words) < 2:
		return fmt.Errorf("say what to list: %s", sacctmgrUsage)
	}
	const limits = "Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"
	switch entity := words[1]; {
	case report.Abbreviates(entity, "users", 1):
		return c.list(words[2:], &c.users, c.listUsers, "User,DefaultAccount,AdminLevel", ",Cluster,Account,Partition,"+limits)
	case report.Abbreviates(entity, "accounts", 2):
		return c.list(words[2:], &c.accounts, c.listAccounts, "Account,Description,Organization", ",Cluster,ParentName,User,"+limits)
	case report.Abbreviates(entity, "associations", 2):
		c.withAssoc = true
		return c.list(words[2:], nil, c.listAccounts, "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,"+
			"MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins", "")
	case report.Abbreviates(entity, "clusters", 2):
		return c.list(words[2:], &c.clustersOrQOS, c.listSingleRow(option.Cluster), "Cluster,Share,QOS,DefaultQOS", "")
	case report.Abbreviates(entity, "qos", 1):
		return c.list(words[2:], &c.clustersOrQOS, c.listSingleRow("normal"), "Name,Priority,GrpTRES,GrpJobs,MaxTRES,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU", "")
	}
	return report.Unsupported("entity", words[1])
}

// list prints the rows that match the conditions in words. A word without = is added to names.
// The columns are defaultFormat, and with withassoc also assocFormat, unless the words give a format.
func (c *sacctmgr) list(words []string, names *[]string, rows func() ([]association, error), defaultFormat, assocFormat string) error {
	var clusters []string
	for _, word := range words {
		key, value, hasValue := strings.Cut(word, "=")
		is := func(keyword string, minLength int) bool { return report.Abbreviates(key, keyword, minLength) }
		into := names
		switch {
		case !hasValue && is("where", 5):
			continue
		case !hasValue && is("withassoc", 5):
			c.withAssoc = true
			continue
		case !hasValue && len(key) > 4 && (strings.HasPrefix(strings.ToLower(key), "with") || is("onlydefaults", 5)) || !hasValue && is("tree", 4):
			into = nil
		case !hasValue:
			value = key
		case is("format", 1):
			into = &c.format
		case is("users", 1):
			into = &c.users
		case is("accounts", 2):
			into = &c.accounts
		case is("clusters", 1):
			into = &clusters
		case !is("names", 1):
			into = nil
		}
		if into == nil {
			return report.Unsupported("condition", key)
		}
		*into = append(*into, option.SplitList(value)...)
	}
	layout, err := report.StartTable(c.Session, c.style, c.fields(), report.If(c.format != nil, c.format, option.SplitList(defaultFormat+report.If(c.withAssoc, assocFormat, ""))))
	if err != nil {
		return err
	}
	if err := c.LoadPolicy(); err != nil {
		return err
	}
	found, err := rows()
	for _, row := range report.If(report.Matches(clusters, option.Cluster), found, nil) {
		c.Println(layout.Line(row))
	}
	return err
}

func (c *sacctmgr) listSingleRow(name string) func() ([]association, error) {
	return func() ([]association, error) {
		return report.If(report.Matches(c.clustersOrQOS, name), []association{{}}, nil), nil
	}
}

// knownNames returns the names of the users or projects that have run jobs or have shares, and the extra names.
func (c *sacctmgr) knownNames(groupBy string, shares map[string]int64, extra ...string) ([]string, error) {
	usage, err := api.UsageReport.Call(c.Ctx, c.Client, api.UsageRequest{By: groupBy})
	names := slices.AppendSeq(slices.Clone(extra), maps.Keys(shares))
	for _, row := range usage {
		names = append(names, cmp.Or(row.Name, option.DefaultAccount))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (c *sacctmgr) usersAndAccounts() (users, accounts []string, err error) {
	var existing []string
	for _, who := range c.users {
		if name, _, found := compat.LookUpUser(who); found {
			existing = append(existing, name)
		}
	}
	if users, err = c.knownNames("user", c.Policy.UserShares, append(existing, compat.CurrentUser())...); err != nil {
		return nil, nil, err
	}
	limits, err := api.LimitList.Call(c.Ctx, c.Client, api.None{})
	if err != nil {
		return nil, nil, err
	}
	projects := []string{option.DefaultAccount}
	for _, limit := range limits {
		projects = append(projects, limit.Match["projects"]...)
	}
	accounts, err = c.knownNames("project", c.Policy.ProjectShares, projects...)
	return slices.DeleteFunc(users, func(name string) bool { return !report.Matches(c.users, name) && !slices.Contains(existing, name) }),
		slices.DeleteFunc(accounts, func(name string) bool { return !report.Matches(c.accounts, name) }), err
}

func (c *sacctmgr) listUsers() (rows []association, err error) {
	users, accounts, err := c.usersAndAccounts()
	for _, user := range users {
		for _, account := range report.If(c.withAssoc, accounts, []string{""}) {
			rows = append(rows, association{user, account})
		}
	}
	return rows, err
}

func (c *sacctmgr) listAccounts() (rows []association, err error) {
	users, accounts, err := c.usersAndAccounts()
	for _, account := range accounts {
		if !c.withAssoc || len(c.users) == 0 {
			rows = append(rows, association{account: account})
		}
		for _, user := range report.If(c.withAssoc, users, nil) {
			rows = append(rows, association{user, account})
		}
	}
	return rows, err
}

func (c *sacctmgr) fields() []table.Field[association] {
	always := report.Constant[association]
	account := func(a association) string { return a.account }
	share := func(a association) string {
		return report.Number(max(1, report.If(a.user == "", c.Policy.ProjectShares[a.account], c.Policy.UserShares[a.user])))
	}
	fields := []table.Field[association]{
		report.Column("Account", 10, account),
		report.Column("AdminLevel:Admin", 9, func(a association) string {
			return report.If(a.user == "root" || slices.Contains(c.Policy.AdminUsers, a.user), "Administrator", "None")
		}),
		report.Column("Cluster", 10, always(option.Cluster)),
		report.Column("DefaultAccount:Def Acct", 10, always(option.DefaultAccount)),
		report.Column("Description:Descr", 20, account),
		report.Column("Fairshare:Share", 9, share),
		report.Column("Name", 10, func(a association) string { return cmp.Or(a.user, a.account, "normal") }),
		report.Column("Organization:Org", 20, account),
		report.Column("QOS", 20, always("normal")),
		report.Column("Share", 9, share),
		report.Column("User", 10, func(a association) string { return a.user }),
		report.Column("DefaultQOS:Def QOS", 9, always("")),
	}
	// Slurm leaves a limit blank if it is not set. xce's limits are not tied to associations; "xce limit list" shows them.
	return append(fields, report.Columns(always(""), []string{
		7: "GrpJobs MaxJobs", 8: "MaxCPUs MaxNodes", 9: "GrpSubmit MaxJobsPU MaxSubmit MaxSubmitJobs", 10: "ParentName Partition Priority",
		11: "GrpWall MaxCPUMins MaxSubmitPU MaxWall", 13: "GrpTRES GrpTRESMins MaxTRES MaxTRESMins MaxTRESPU", 14: "GrpTRESRunMins MaxTRESPerNode",
	})...)
}
