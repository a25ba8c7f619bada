package worker

import (
	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// hostLoad returns nil if the kernel does not say.
func hostLoad() *model.HostLoad {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return nil
	}
	return &model.HostLoad{Average: uint32(info.Loads[1] * 100 >> unix.SI_LOAD_SHIFT), FreeMem: info.Freeram * uint64(info.Unit)}
}
