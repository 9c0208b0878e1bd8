package forkserver

import (
	"unsafe"

	"spotfuzz/exec"
	"spotfuzz/internal/run/edgemap"
	"spotfuzz/internal/target/abi"
)

// A log is the shared memory in which one build records a run.
type log interface {
	// prepare comes before the runs of each request.
	prepare(exec.Request)
	// clear forgets a run that does not count.
	clear()
	// take reads the log of a run that has ended.
	take(exec.Want, *exec.Result, *exec.Response)
}

// counters is the log of the fast build and of the checked one.
type counters struct {
	mem   []byte
	edges *edgemap.Map
}

func (c counters) prepare(r exec.Request) { c.edges.Ignore(r.Known) }
func (c counters) clear()                 { c.edges.Clear(c.mem) }

func (c counters) take(want exec.Want, result *exec.Result, _ *exec.Response) {
	c.edges.Collect(c.mem, result, want&exec.Hits != 0)
}

func wholeLines(size uint32) int { return (int(size) + edgemap.Line - 1) &^ (edgemap.Line - 1) }

// compares is the comparison build's log.
type compares struct{ *abi.CompareLog }

func newCompares() (size int, over func(mem []byte) log) {
	return int(unsafe.Sizeof(abi.CompareLog{})), func(mem []byte) log { return compares{(*abi.CompareLog)(unsafe.Pointer(&mem[0]))} }
}

func (c compares) prepare(r exec.Request) {
	c.WantsNames = uint64(r.Want & exec.Names)
	c.clear()
}

func (c compares) clear() {
	c.Count, c.CallCount = 0, 0
	clear(c.Repeats[:])
}

func (c compares) take(_ exec.Want, _ *exec.Result, response *exec.Response) {
	response.Compares = c.Compares[:min(c.Count, abi.MaxCompares)]
	response.CompareArgs = c.Calls[:min(c.CallCount, abi.MaxCompareCalls)]
}
