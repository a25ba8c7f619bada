package core

import (
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// slurmState is what a task has that ends as it would under Slurm.
type slurmState struct {
	slurm          bool
	announces      bool // its step's end has yet to be told, and this host is to tell it
	childrenSpared bool // only its first process has had SIGTERM; the rest get theirs when that has ended

	firstRank, endRank uint32 // the range of its step's ranks on this host
}

func slurmStateOf(p *protocol.Process) slurmState {
	if p.Slurm == nil {
		return slurmState{}
	}
	first := p.ID.Rank - uint32(p.Place.Rank)
	return slurmState{slurm: true, announces: p.Slurm.Host != "", firstRank: first, endRank: first + uint32(p.Place.Tasks)}
}

// announce tells of the end of a task's step once, through the lowest rank that still runs.
func (c *Core) announce(t *task, cause model.KillCause) {
	if !t.announces {
		return
	}
	t.announces = false
	lowest, id := t, t.id
	for id.Rank = t.firstRank; id.Rank < t.endRank; id.Rank++ {
		if other := c.tasks[id]; other != nil {
			if other.announces = false; other.stage == running && other.exitedAt == 0 && id.Rank < lowest.id.Rank {
				lowest = other
			}
		}
	}
	c.emit(Announce{lowest.id, cause})
}
