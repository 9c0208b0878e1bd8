package forkserver

import (
	"slices"
	"unsafe"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// times is the timed build's log.
type times struct {
	log   *abi.TimedLog
	slots []abi.TimedSlot // the last is the spare
	taken []uint32
	run   []exec.EdgeTime
}

func newTimes(edges int) (size int, over func(mem []byte) log) {
	slots := edges + 1
	slotsAt := int(unsafe.Sizeof(abi.TimedLog{}))
	takenAt := slotsAt + slots*int(unsafe.Sizeof(abi.TimedSlot{}))
	return takenAt + 4*slots, func(mem []byte) log {
		return &times{
			log:   (*abi.TimedLog)(unsafe.Pointer(&mem[0])),
			slots: unsafe.Slice((*abi.TimedSlot)(unsafe.Pointer(&mem[slotsAt])), slots),
			taken: unsafe.Slice((*uint32)(unsafe.Pointer(&mem[takenAt])), slots),
		}
	}
}

func (t *times) prepare(r exec.Request) {
	if t.log.Untimed = 0; r.Want&(exec.Usage|exec.Cycles) == exec.Usage {
		t.log.Untimed = 1
	}
}

func (t *times) clear() { t.drain() }

func (t *times) take(_ exec.Want, _ *exec.Result, response *exec.Response) {
	response.Edges = t.drain()
}

// drain empties the log. It returns the edges, less the probes' own time, until the next call.
func (t *times) drain() []exec.EdgeTime {
	spare := uint32(len(t.slots) - 1)
	taken := t.taken[:min(t.log.Taken, spare)]
	slices.Sort(taken)
	t.run = t.run[:0]
	for _, id := range taken {
		if id >= spare || t.slots[id].Count == 0 {
			continue // the program wrote over the list
		}
		slot := t.slots[id]
		t.slots[id] = abi.TimedSlot{}
		cycles := max(int64(slot.Cycles-slot.Count*t.log.ProbeCost), int64(slot.Count))
		t.run = append(t.run, exec.EdgeTime{Edge: id, Count: slot.Count, Cycles: uint64(cycles), Depth: slot.FirstSP - slot.LowestSP})
	}
	t.log.Taken, t.log.Last = 0, spare
	return t.run
}

// timer runs the timed build.
type timer struct{ *executor }

// Run, for Cycles, runs an input twice and keeps each edge's lesser time, since
// preemption and cold caches seldom strike one edge twice.
func (t timer) Run(r exec.Request) (exec.Response, error) {
	first, err := t.once(r)
	if err != nil || r.Want&exec.Cycles == 0 || first.Last().Status == exec.TimedOut {
		return first, err
	}
	first.Results = slices.Clone(first.Results)
	second, err := t.once(r)
	keepLesser(first.Edges, second.Edges)
	return first, err
}

// once adds the start-up of the server that has made the run. On the real kernel, runs begin earlier.
func (t timer) once(r exec.Request) (exec.Response, error) {
	s, real := t.server, t.server.real.count
	response, err := t.executor.Run(r)
	if err == nil && s.real.count > real {
		s = s.real.twin
	}
	response.Edges = withStartUp(response.Edges, s.startUpEdges)
	return response, err
}

func keepLesser(edges, again []exec.EdgeTime) {
	for i := range edges {
		for len(again) > 0 && again[0].Edge < edges[i].Edge {
			again = again[1:]
		}
		if len(again) > 0 && again[0].Edge == edges[i].Edge && again[0].Count == edges[i].Count {
			edges[i].Cycles = min(edges[i].Cycles, again[0].Cycles)
		}
	}
}

// withStartUp adds the counts of start-up to those of a run. Its time is paid
// once, not by each run, so it counts as one cycle a traversal.
func withStartUp(run, startUp []exec.EdgeTime) []exec.EdgeTime {
	all := make([]exec.EdgeTime, 0, len(run)+len(startUp))
	for _, edge := range startUp {
		for len(run) > 0 && run[0].Edge < edge.Edge {
			all, run = append(all, run[0]), run[1:]
		}
		edge.Cycles = edge.Count
		if len(run) > 0 && run[0].Edge == edge.Edge {
			edge.Count += run[0].Count
			edge.Cycles += run[0].Cycles
			run = run[1:]
		}
		all = append(all, edge)
	}
	return append(all, run...)
}
