package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
)

const sacctmgrUsage = "list|show user|account|association|cluster|qos [NAME] [withassoc] [where user=|account=LIST] [format=LIST]"

// association is a user and an account. xce lets every user submit to every project, so every pair is one.
type association struct{ user, account string }

type sacctmgr struct {
	*session
	style           tableStyle
	withAssoc       bool
	format          []string
	users, accounts []string
	others          []string // names of clusters or of QOS
}

func (s *session) sacctmgr(args []string) error {
	c := sacctmgr{session: s}
	words, err := s.parse(args, sacctmgrUsage, c.style.flags(), []flag{
		toggle("s|associations", &c.withAssoc), noOp("i|immediate"), noOp("Q|quiet"), noOp("r|readonly"),
	}, refuse("v|verbose json yaml"))
	switch {
	case err != nil:
		return err
	case len(words) == 1 && abbreviates(words[0], "version", 4):
		s.println(option.Version)
		return nil
	case len(words) > 0 && !abbreviates(words[0], "list", 2) && !abbreviates(words[0], "show", 2):
		return fmt.Errorf("%w; shares and limits are set with xce config apply", unsupported("command", words[0]))
	case len(words) < 2:
		return fmt.Errorf("say what to list: %s", sacctmgrUsage)
	}
	const limits = "Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"
	switch entity := words[1]; {
	case abbreviates(entity, "users", 1):
		return c.list(words[2:], &c.users, c.listUsers, "User,DefaultAccount,AdminLevel", ",Cluster,Account,Partition,"+limits)
	case abbreviates(entity, "accounts", 2):
		return c.list(words[2:], &c.accounts, c.listAccounts, "Account,Description,Organization", ",Cluster,ParentName,User,"+limits)
	case abbreviates(entity, "associations", 2):
		c.withAssoc = true
		return c.list(words[2:], nil, c.listAccounts, "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,"+
			"MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins", "")
	case abbreviates(entity, "clusters", 2):
		return c.list(words[2:], &c.others, c.listOne(option.Cluster), "Cluster,Share,QOS,DefaultQOS", "")
	case abbreviates(entity, "qos", 1):
		return c.list(words[2:], &c.others, c.listOne("normal"), "Name,Priority,GrpTRES,GrpJobs,MaxTRES,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU", "")
	}
	return unsupported("entity", words[1])
}

// list prints rows under the conditions in words. A bare word is added to names.
func (c *sacctmgr) list(words []string, names *[]string, rows func() ([]association, error), fallback, more string) error {
	var clusters []string
	for _, word := range words {
		key, value, keyed := strings.Cut(word, "=")
		is := func(keyword string, least int) bool { return abbreviates(key, keyword, least) }
		into := names
		switch {
		case !keyed && is("where", 5):
			continue
		case !keyed && is("withassoc", 5):
			c.withAssoc = true
			continue
		case !keyed && len(key) > 4 && (strings.HasPrefix(strings.ToLower(key), "with") || is("onlydefaults", 5)) || !keyed && is("tree", 4):
			into = nil
		case !keyed:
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
			return unsupported("condition", key)
		}
		*into = append(*into, option.SplitList(value)...)
	}
	table, err := newTable(c.style, c.fields(), ifElse(c.format != nil, c.format, option.SplitList(fallback+ifElse(c.withAssoc, more, ""))))
	if err != nil {
		return err
	}
	if err := c.loadPolicy(); err != nil {
		return err
	}
	found, err := rows()
	table.writeHeader(c.session)
	for _, row := range ifElse(matchesFilter(clusters, option.Cluster), found, nil) {
		c.println(table.line(row))
	}
	return err
}

func (c *sacctmgr) listOne(name string) func() ([]association, error) {
	return func() ([]association, error) {
		return ifElse(matchesFilter(c.others, name), []association{{}}, nil), nil
	}
}

// known returns the users or projects that have run jobs or have shares, and some more.
func (c *sacctmgr) known(by string, shares map[string]int64, more ...string) ([]string, error) {
	usage, err := call(c.session, api.UsageReport, api.UsageRequest{By: by})
	names := slices.AppendSeq(slices.Clone(more), maps.Keys(shares))
	for _, row := range usage {
		names = append(names, cmp.Or(row.Name, option.DefaultAccount))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (c *sacctmgr) usersAndAccounts() (users, accounts []string, err error) {
	var real []string
	for _, who := range c.users {
		if name, _, found := option.LookUpUser(who); found {
			real = append(real, name)
		}
	}
	if users, err = c.known("user", c.policy.UserShares, append(real, option.Me())...); err != nil {
		return nil, nil, err
	}
	limits, err := call(c.session, api.LimitList, api.None{})
	if err != nil {
		return nil, nil, err
	}
	projects := []string{option.DefaultAccount}
	for _, limit := range limits {
		projects = append(projects, limit.Match["projects"]...)
	}
	accounts, err = c.known("project", c.policy.ProjectShares, projects...)
	return slices.DeleteFunc(users, func(name string) bool { return !matchesFilter(c.users, name) && !slices.Contains(real, name) }),
		slices.DeleteFunc(accounts, func(name string) bool { return !matchesFilter(c.accounts, name) }), err
}

func (c *sacctmgr) listUsers() (rows []association, err error) {
	users, accounts, err := c.usersAndAccounts()
	for _, user := range users {
		for _, account := range ifElse(c.withAssoc, accounts, []string{""}) {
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
		for _, user := range ifElse(c.withAssoc, users, nil) {
			rows = append(rows, association{user, account})
		}
	}
	return rows, err
}

func (c *sacctmgr) fields() []tableField[association] {
	always := constant[association]
	account := func(a association) string { return a.account }
	share := func(a association) string {
		return number(max(1, ifElse(a.user == "", c.policy.ProjectShares[a.account], c.policy.UserShares[a.user])))
	}
	fields := []tableField[association]{
		{"Account", 10, account},
		{"AdminLevel:Admin", 9, func(a association) string {
			return ifElse(a.user == "root" || slices.Contains(c.policy.AdminUsers, a.user), "Administrator", "None")
		}},
		{"Cluster", 10, always(option.Cluster)},
		{"DefaultAccount:Def Acct", 10, always(option.DefaultAccount)},
		{"Description:Descr", 20, account},
		{"Fairshare:Share", 9, share},
		{"Name", 10, func(a association) string { return cmp.Or(a.user, a.account, "normal") }},
		{"Organization:Org", 20, account},
		{"QOS", 20, always("normal")},
		{"Share", 9, share},
		{"User", 10, func(a association) string { return a.user }},
	}
	// Blank is Slurm's word for "not set". xce's limits belong to no association, and are in xce limit list.
	for width, names := range [...]string{
		7: "GrpJobs MaxJobs", 8: "MaxCPUs MaxNodes", 9: "DefaultQOS GrpSubmit MaxJobsPU MaxSubmit MaxSubmitJobs", 10: "ParentName Partition Priority",
		11: "GrpWall MaxCPUMins MaxSubmitPU MaxWall", 13: "GrpTRES GrpTRESMins MaxTRES MaxTRESMins MaxTRESPU", 14: "GrpTRESRunMins MaxTRESPerNode",
	} {
		for name := range strings.FieldsSeq(names) {
			fields = append(fields, tableField[association]{ifElse(name == "DefaultQOS", name+":Def QOS", name), width, always("")})
		}
	}
	return fields
}
