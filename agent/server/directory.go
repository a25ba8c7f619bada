package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"xce/agent/internode"
	"xce/fsm/model"
)

const (
	lookupLimit = 5 * time.Second
	lookupLife  = 30 * time.Second
	maxLookups  = 1 << 14
	maxUserName = 256
)

// directory names users and groups. Without cgo, Go reads only the files in
// /etc, so it asks getent about whoever is not there.
type directory struct {
	files    SharedCalls[*user.User]
	programs SharedCalls[string]

	mu      sync.Mutex
	lookups map[string]lookup // by command line
}

type lookup struct {
	began  time.Time
	output string
}

// name fills in the names for a voucher's ids. A user who has none goes by number.
func (d *directory) name(voucher *internode.Voucher) error {
	voucher.Name = strconv.Itoa(int(voucher.UID))
	entry, err := d.user(voucher.Name, true)
	if err != nil {
		return err
	}
	if entry != nil {
		voucher.Name = entry.Username
	}
	voucher.GroupNames, err = d.groupNames(append([]uint32{voucher.GID}, voucher.Groups...))
	return err
}

// byName returns the ids and groups that a user would have after logging in.
func (d *directory) byName(name string) (voucher internode.Voucher, err error) {
	entry, err := d.user(name, false)
	if err != nil {
		return voucher, err
	}
	if entry == nil || entry.Username != name { // getent takes a number for a uid
		return voucher, model.Errorf(model.NotFound, "user %.80q does not exist on the leading controller", name)
	}
	groups, err := d.run("id", "-G", "--", name)
	if err != nil {
		return voucher, err
	}
	var ids []uint32
	for _, text := range append([]string{entry.Uid, entry.Gid}, strings.Fields(groups)...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return voucher, fmt.Errorf("the user database has the id %q for %s", text, name)
		}
		ids = append(ids, uint32(id))
	}
	voucher = internode.Voucher{Name: name, UID: ids[0], GID: ids[1], Groups: ids[2:]}
	voucher.GroupNames, err = d.groupNames(ids[1:])
	return voucher, err
}

func (d *directory) user(key string, byID bool) (*user.User, error) {
	// A name may be all digits, so the key of the call says which it is.
	entry, err := d.files.Do(fmt.Sprint(byID, key), lookupLimit, func() (*user.User, error) {
		if byID {
			return user.LookupId(key)
		}
		return user.Lookup(key)
	})
	if err == nil {
		return entry, nil
	} else if errors.Is(err, errHung) {
		return nil, errSilentDirectory("/etc/passwd", err)
	}
	if strings.HasPrefix(key, "-") || strings.ContainsFunc(key, unicode.IsControl) || len(key) > maxUserName {
		return nil, nil
	}
	line, err := d.run("getent", "passwd", key)
	if fields := strings.Split(line, ":"); len(fields) > 5 {
		return &user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}, nil
	}
	return nil, err
}

func (d *directory) groupNames(gids []uint32) ([]string, error) {
	args := []string{"group"}
	for _, gid := range gids {
		args = append(args, strconv.Itoa(int(gid)))
	}
	lines, err := d.run("getent", args...)
	var names []string
	for line := range strings.Lines(lines) {
		name, _, _ := strings.Cut(line, ":")
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// run returns a command's output, which callers share for a while.
func (d *directory) run(program string, args ...string) (string, error) {
	key := program + " " + strings.Join(args, " ")
	d.mu.Lock()
	last, known := d.lookups[key]
	d.mu.Unlock()
	if known && time.Since(last.began) <= lookupLife {
		return last.output, nil
	}
	output, err := d.programs.Do(key, lookupLimit, func() (string, error) {
		began := time.Now()
		output, err := ask(program, args)
		if err == nil {
			d.keep(key, lookup{began, output})
		}
		return output, err
	})
	if err != nil {
		return "", errSilentDirectory(program, err)
	}
	return output, nil
}

func (d *directory) keep(key string, answer lookup) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.lookups) == 0 || len(d.lookups) > maxLookups {
		d.lookups = map[string]lookup{}
	}
	d.lookups[key] = answer
}

// errSilentDirectory refuses a call, because a user who went by another name would slip out of their limits.
func errSilentDirectory(source string, err error) error {
	return model.Errorf(model.Unavailable, "the host's user database does not answer (%s: %v)", source, err)
}

// ask has a shell find and start the program. PATH may lead to a hung file server,
// and while an exec of this process's own hangs, Go cannot run any goroutine.
func ask(program string, args []string) (string, error) {
	const someKeyUnknown = 2
	ctx, cancel := context.WithTimeout(context.Background(), lookupLimit)
	defer cancel()
	command := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `command -v "$0" >/dev/null || exit 2; exec "$0" "$@"`, program}, args...)...)
	command.WaitDelay = time.Second
	output, err := command.Output()
	if errors.Is(err, fs.ErrNotExist) || command.ProcessState.ExitCode() == someKeyUnknown {
		err = nil // a host without the shell or the program has only its files
	}
	return string(output), err
}
