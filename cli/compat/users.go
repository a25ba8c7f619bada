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
func LookUpUser(nameOrUID string) (name, uid string, found bool) {
	_, parseErr := strconv.ParseUint(nameOrUID, 10, 32)
	lookUpInEtc := user.Lookup
	if parseErr == nil {
		lookUpInEtc = user.LookupId
	}
	if entry, err := lookUpInEtc(nameOrUID); err == nil {
		return entry.Username, entry.Uid, true
	}
	line, err := exec.Command("getent", "passwd", "--", nameOrUID).Output()
	if parts := strings.Split(string(line), ":"); err == nil && len(parts) > 2 {
		return parts[0], parts[2], true
	}
	return nameOrUID, nameOrUID, parseErr == nil
}

// CurrentUser returns the name by which the cluster knows this process's user.
var CurrentUser = sync.OnceValue(func() string {
	name, _, _ := LookUpUser(strconv.Itoa(os.Getuid()))
	return name
})
