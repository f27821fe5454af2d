package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// CPU is the processor time that a running process and its children have used.
func CPU(pid int) (used time.Duration) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// After the name come the user and system times of the process, then of its ended children.
	if fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:])); len(fields) > 15 {
		for _, field := range fields[11:15] {
			ticks, _ := strconv.Atoi(field)
			used += time.Duration(ticks) * tick
		}
	}
	children, _ := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output()
	for word := range strings.FieldsSeq(string(children)) {
		child, _ := strconv.Atoi(word)
		used += CPU(child)
	}
	return used
}
