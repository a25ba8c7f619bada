package core

import (
	"strings"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

const (
	// A healthy host makes a test write to its spool this often, so that it finds a hung disk before a job does.
	diskTestEvery = 10 * time.Second
	// A faulty host tries a whole launch this often.
	launchTestEvery = time.Second
)

// selfTest detects that the host cannot launch tasks, and when it can again.
type selfTest struct {
	fault      string
	scriptSize int           // of the largest script that failed to launch; the test writes as much, since less might fit the disk
	user       protocol.User // of the failed launch; the test writes as that user, since a disk may refuse only some users
	task       *task
}

func (c *Core) recordFault(t *task, fault string) {
	if t.process != nil {
		c.selfTest.scriptSize = max(c.selfTest.scriptSize, len(t.process.Script))
	}
	if t.kind == command {
		c.selfTest.user = t.process.User
	}
	was := c.selfTest.fault
	if c.setFault(fault); was == "" {
		c.scheduleSelfTest()
	}
}

func (c *Core) setFault(fault string) {
	if c.selfTest.fault != fault {
		c.selfTest.fault = fault
		c.emit(FaultChanged{})
		c.announceUpdate()
	}
}

func (c *Core) scheduleSelfTest() {
	if c.selfTest.fault == "" {
		c.emit(SetTimer{selfTestTimer, c.now + diskTestEvery})
	} else {
		c.emit(SetTimer{selfTestTimer, c.now + launchTestEvery})
	}
}

func (c *Core) startSelfTest() {
	switch {
	case c.closing || c.selfTest.task != nil:
		return
	case c.selfTest.fault == "":
		c.selfTest.task = c.addInternal(diskTest, &protocol.Process{})
	default:
		c.selfTest.task = c.addInternal(launchTest, &protocol.Process{
			Script: strings.Repeat("\n", max(c.selfTest.scriptSize, 1)), PrivateTmpDir: true, User: c.selfTest.user,
			Control: model.Control{Limit: 2 * DiskTimeout},
		})
	}
	c.advance(c.selfTest.task)
}

func (c *Core) endSelfTest(t *task) {
	if t.kind == launchTest && t.status.Outcome == model.Exited && t.status.Code == 0 {
		c.selfTest.scriptSize = 0
		c.setFault("")
	}
	c.selfTest.task = nil
	c.scheduleSelfTest()
}
