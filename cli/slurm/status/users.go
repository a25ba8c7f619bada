package status

import (
	"os/user"
	"strconv"

	"xce/cli/slurm/option"
)

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 32)
	return err == nil
}

// userNames converts uids to names. It also returns a user that this host does not know, if any.
// The cluster may still know that user, so callers report it only if no job is found.
func userNames(users []string) (names []string, unknownUser string) {
	for _, who := range users {
		name, _, found := option.LookUpUser(who)
		if names = append(names, name); !found {
			unknownUser = who
		}
	}
	return names, unknownUser
}

func (s *session) groupName(gid uint32) string {
	if s.groups == nil {
		s.groups = map[uint32]string{}
	}
	if s.groups[gid] == "" {
		s.groups[gid] = number(gid)
		if group, err := user.LookupGroupId(number(gid)); err == nil {
			s.groups[gid] = group.Name
		}
	}
	return s.groups[gid]
}
