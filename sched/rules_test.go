package sched

import (
	"fmt"
	"testing"
)

func TestMadeUpProjectsShareOneShare(t *testing.T) {
	for policy, want := range map[string]string{
		"shares:":                       "1@w1 8@w1 15@w1 2@w1 9@w1 16@w1",
		"shares: {projects: {chip: 1}}": "1@w1 15@w1 8@w1 16@w1 2@w1 17@w1",
	} {
		c := newCluster(t).upgraded()
		c.step("policy " + policy)
		c.step("worker w1 slots=6")
		for i := range 7 {
			c.step(fmt.Sprint("submit ann project=p", i))
		}
		c.step("submit bob project=p3 count=7")
		c.step("submit cat project=chip count=7")
		c.step("pass -> " + want)
	}
}
