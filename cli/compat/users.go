package compat

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
)

// LookUpUser finds a user by name or number. Without cgo, Go reads only the files in /etc, so getent is asked about other users.
func LookUpUser(who string) (name, uid string, found bool) {
	_, notNumber := strconv.ParseUint(who, 10, 32)
	inFiles := user.Lookup
	if notNumber == nil {
		inFiles = user.LookupId
	}
	if entry, err := inFiles(who); err == nil {
		return entry.Username, entry.Uid, true
	}
	line, err := exec.Command("getent", "passwd", "--", who).Output()
	if parts := strings.Split(string(line), ":"); err == nil && len(parts) > 2 {
		return parts[0], parts[2], true
	}
	return who, who, notNumber == nil
}

// Me returns the name by which the cluster knows this process's user.
var Me = sync.OnceValue(func() string {
	name, _, _ := LookUpUser(strconv.Itoa(os.Getuid()))
	return name
})
