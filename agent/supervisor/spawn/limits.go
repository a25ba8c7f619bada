package spawn

import (
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"xce/agent/ulimit"
	"xce/fsm/model"
)

// Limit is a resource limit as the kernel takes it.
type Limit struct {
	Resource int
	Value    unix.Rlimit
}

const warnName = "warn"

// CutLimits returns the limits that a task must set, each within the host's hard
// one, and a line of warning for each that was asked for by name and had to be cut.
func CutLimits(wanted []model.Ulimit) (limits []Limit, warnings string) {
	for _, kind := range ulimit.Kinds {
		i := slices.IndexFunc(wanted, func(limit model.Ulimit) bool { return limit.Name == kind.Name })
		var own unix.Rlimit
		if i < 0 || unix.Getrlimit(kind.Resource, &own) != nil {
			continue
		}
		want := wanted[i]
		if want.Named && want.Soft > own.Max {
			asked := "unlimited"
			if want.Soft != model.Unlimited {
				asked = strconv.FormatUint(want.Soft, 10)
			}
			warnings += fmt.Sprintf("xce: the limit %s is %d and not %s, since this host allows no more\n", kind.Name, own.Max, asked)
		}
		if soft := min(want.Soft, own.Max); soft != own.Cur {
			limits = append(limits, Limit{kind.Resource, unix.Rlimit{Cur: soft, Max: own.Max}})
		}
	}
	return limits, warnings
}

func (c *childSetup) setLimits(limits []Limit) {
	for i := range limits {
		c.add("set a limit", unix.SYS_PRLIMIT64, 0, uintptr(limits[i].Resource), address(c, &limits[i].Value), 0)
	}
}
