package triage

import (
	"slices"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// overread is a read of a live frame's canary. A garbage collector's scan makes the
// same read, but also reads the return addresses around the frame.
type overread struct {
	// below is that of the frame's callee, if it has one, and above is its own.
	below, above *returnSlot
	// reader is where the copy of the reading function starts.
	reader uint64
}

// A returnSlot is described so that it is found again where addresses are random.
type returnSlot struct {
	// thread counts the run's tasks, and offset is from that one's first stack pointer.
	thread int
	offset uint64
	// inPage is the low bits of the return address.
	inPage uint64
}

// stacks has each task's first stack pointer.
type stacks struct {
	tasks  []tracer.Task
	starts []uint64
}

func (s *stacks) add(task tracer.Task) {
	s.tasks, s.starts = append(s.tasks, task), append(s.starts, task.Registers().Rsp)
}

func (s *stacks) slotBelow(task tracer.Task, cfa uint64) *returnSlot {
	thread := max(0, slices.Index(s.tasks, task))
	value, _ := task.Word(cfa - 8) // the unwinder has just read it
	return &returnSlot{thread, cfa - 8 - s.starts[thread], value % abi.PageSize}
}

func ownerOf(frames []unwind.Frame, addr uint64) int {
	return slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.CFA > addr })
}

// ruleOnCanary decides whether an access to a canary's slot is an overrun, a stale mark or a scan of the stack.
func (b *checkedBuild) ruleOnCanary(space *unwind.Space, report *abi.CheckReport, stacks *stacks) (abi.CheckRuling, *overread) {
	r, frames := programState(space, report)
	i := ownerOf(frames, report.Addr)
	if i < 0 || !b.madeMark(frames[i], report.Addr&^7, report.Tag) {
		return abi.RulingStale, nil
	}
	if report.Access&abi.AccessWrites != 0 {
		return abi.RulingOverrun, nil
	}
	read, bottom := &overread{above: stacks.slotBelow(space.Task, frames[i].CFA), reader: space.Site(report.Resume).Start}, r.Rsp
	if i > 0 {
		bottom = frames[i-1].CFA
		read.below = stacks.slotBelow(space.Task, bottom)
	}
	if report.Start < bottom { // so it is no object of this frame's that is read
		return abi.RulingPass, nil
	}
	return abi.RulingOverrun, read
}

// madeMark reports whether a slot is the canary of this frame, and not of one that lay there before.
func (b *checkedBuild) madeMark(f unwind.Frame, slot uint64, tag uint32) bool {
	i := slices.Index(b.names, f.Module)
	if i < 0 || b.codeOf(i) == nil {
		return false
	}
	code := b.code[i]
	block, found := code.BlockAt(f.Addr)
	if !found {
		return false
	}
	function := code.Functions[code.Blocks[block].Function].Addr
	return tag == abi.CanaryTag(function, f.CFA-slot) || tag == abi.CanaryTag(function, 0)
}

// walksStack runs the input on past its read of a canary, to see whether that is part of a scan or a copy of the whole stack.
func (q *inquiry) walksStack(set settings, run *checkedRun) bool {
	const atAccess = 128 + 16 // what lies above the frame at abi.SymCheckAccess
	report, read := &run.report, run.overread
	goOn := func(c *abi.CheckControl) { set(c); q.checked.control.Quiet(report.Site) }
	if report.Pushed != atAccess { // a call, or a string instruction
		q.observeChecked(goOn, observer{})
		return q.checked.control.RestoredSite == report.Site
	}
	slots, byWords := []*returnSlot{read.below}, report.Start%8 == 0 && report.Width%8 == 0
	// A scan may start in the frame itself. So does an overrun, but few of those go by whole words.
	if byWords {
		slots = append(slots, read.above)
	}
	return slices.ContainsFunc(slots, func(slot *returnSlot) bool {
		if slot == nil {
			return false
		}
		watched, walks := q.watchSlot(goOn, slot, read.reader)
		// The call that fills the slot always stops, unless the machine has no watchpoints.
		return walks || !watched && byWords
	})
}

// watchSlot reports whether the function reads a return address, other than to return.
func (q *inquiry) watchSlot(set settings, slot *returnSlot, function uint64) (watched, reads bool) {
	var addr uint64
	inCall, threads := false, 0
	q.observeChecked(set, observer{
		born: func(task tracer.Task) {
			if threads == slot.thread {
				addr = task.Registers().Rsp + slot.offset
				task.Watch(addr, tracer.ReadsOrWrites)
			}
			threads++
		},
		trap: func(task tracer.Task) bool {
			if !task.AtWatchpoint() {
				return false
			}
			r, wasInCall := task.Registers(), inCall
			value, _ := task.Word(addr)
			watched, inCall = true, value%abi.PageSize == slot.inPage && r.Rsp != addr+8
			if wasInCall && inCall && !reads && q.modules.Space(task).Site(r.Rip).Start == function {
				reads = true
				task.Kill() // the rest of the run is of no interest
			}
			return true
		},
	})
	return watched, reads
}
