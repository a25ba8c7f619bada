package scale

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// medianTime is of 21 runs.
func medianTime(do func()) time.Duration {
	times := make([]time.Duration, 21)
	for i := range times {
		times[i] = timed(do)
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// memory returns the bytes in a line of a process's status: VmRSS, or VmHWM for its peak.
func memory(tb testing.TB, pid int, line string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(tb, err)
	_, rest, _ := strings.Cut(string(status), line+":")
	kB, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	must(tb, err)
	return kB * 1024
}

// processorTime returns what a process has used so far.
func processorTime(tb testing.TB, pid int) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	must(tb, err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system time.Duration
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	must(tb, err)
	return (user + system) * 10 * time.Millisecond
}

// coreShare returns the percentage of one core that processes use over a while.
func coreShare(tb testing.TB, over time.Duration, pids ...int) float64 {
	used := func() (sum time.Duration) {
		for _, pid := range pids {
			sum += processorTime(tb, pid)
		}
		return sum
	}
	before := used()
	time.Sleep(over)
	return 100 * float64(used()-before) / float64(over)
}

func diskUse(tb testing.TB, dir string) float64 {
	output, err := exec.Command("du", "-sk", dir).Output()
	must(tb, err)
	kB, err := strconv.ParseFloat(strings.Fields(string(output))[0], 64)
	must(tb, err)
	return kB * 1024
}
