package status

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
)

// lookUp finds a user by name or number. Without cgo, Go reads only the files in /etc, so getent is asked about the rest.
func (s *session) lookUp(who string) (name, uid string, found bool) {
	entry, err := either(isNumber(who), user.LookupId, user.Lookup)(who)
	if err == nil {
		return entry.Username, entry.Uid, true
	}
	line, err := exec.CommandContext(s.ctx, "getent", "passwd", "--", who).Output()
	if parts := strings.Split(string(line), ":"); err == nil && len(parts) > 2 {
		return parts[0], parts[2], true
	}
	return who, who, isNumber(who)
}

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 32)
	return err == nil
}

func (s *session) me() string {
	name, _, _ := s.lookUp(number(os.Getuid()))
	return name
}

// userNames turns numbers into names. It also returns one that this host does not know, if there is any:
// the cluster may know it all the same, so that is worth saying only if no job is found.
func (s *session) userNames(users []string) (names []string, stranger string) {
	for _, who := range users {
		name, _, found := s.lookUp(who)
		if names = append(names, name); !found {
			stranger = who
		}
	}
	return names, stranger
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
