package core

import (
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// slurmState is what a task has that ends as it would under Slurm.
type slurmState struct {
	slurm          bool
	announces      bool // its step's end has yet to be told, and this host is to tell it
	hasSiblings    bool
	childrenSpared bool // only its first process has had SIGTERM; the rest get theirs when that has ended
}

func slurmStateOf(p *protocol.Process) slurmState {
	return slurmState{slurm: p.Slurm != nil, announces: p.Slurm != nil && p.Slurm.Host != "", hasSiblings: p.Place.Tasks > 1}
}

// announce tells of the end of a task's step once, through the lowest rank that still runs.
func (c *Core) announce(t *task, cause model.KillCause) {
	if !t.announces {
		return
	}
	lowest := t
	if t.announces = false; t.hasSiblings {
		for id, other := range c.tasks {
			if id.Run == t.id.Run && id.Step == t.id.Step {
				if other.announces = false; other.stage == running && other.exitedAt == 0 && id.Rank < lowest.id.Rank {
					lowest = other
				}
			}
		}
	}
	c.emit(Announce{lowest.id, cause})
}
