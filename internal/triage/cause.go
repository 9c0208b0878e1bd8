package triage

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// examine tries an input on the present rung. It looks for the memory error behind a crash, and for one that causes none.
func (x *Examiner) examine(t trial) (found Finding, err error) {
	q, asked := x.inquire(t.input), x.config.Program.HeapCheck
	if x.checked != nil {
		defer func() { err = cmp.Or(err, x.ctx.Err(), x.checked.err) }()
	}
	// An error on the checked build names the bug whatever the original does, and that may take long after one.
	if x.checked != nil && asked && t.stdout == nil && x.rung.checksMemory && q.first().crash != nil {
		if found, err := q.check(t.quick, false); err != nil || found.Crash.Confirmed != byFills {
			return found, err
		}
	}
	plain, err := x.run(t)
	t.stdout, t.stderr = nil, nil
	if err == nil && plain.Status != exec.TimedOut && x.rung.checksMemory {
		if cause, err := q.findCause(t, plain.Crash); err != nil || cause.Crash != nil {
			return cause, err
		}
	}
	if err == nil && plain.Crash != nil && !asked {
		err = q.shareName(t, plain.Crash)
	}
	if err == nil && plain.Crash != nil && plain.Crash.lostReturn != 0 && !x.rung.randomLayout {
		err = x.findVictim(t, plain.Crash)
	}
	return plain, err
}

// findCause looks for a memory error that the original survived, or that led to its crash.
// Without --heap-check a crash stays what it is, unless it is the allocator's own abort.
func (q *inquiry) findCause(t trial, crash *Crash) (found Finding, err error) {
	asked, open := q.config.Program.HeapCheck, crash == nil || crash.Class == HeapMisuse
	if q.guest != nil && q.guest.checks && (asked || open) {
		return q.checkGuest(t)
	}
	if q.checked != nil && (asked || open) {
		if found, err = q.check(t.quick, crash != nil); err != nil || found.Crash != nil {
			return found, err
		}
	}
	// Guard pages see into libraries that are not rewritten. They also explain a fault
	// of the checked build alone, as on a large block that it has unmapped.
	// Each block costs system calls, so where the rung stops at those, there must be a crash to explain.
	asked = asked && (q.rung.observer == nil || crash != nil || q.checked == nil)
	if q.guardable && (asked && (open || q.checked == nil) || crash == nil && found.Status == exec.Crashed) {
		return q.runGuarded(t)
	}
	return Finding{}, nil
}

// check returns the error that the checked build sees, or else just the status of its run.
func (q *inquiry) check(quick, originalCrashed bool) (_ Finding, err error) {
	first := q.first()
	isCleared := quick && q.rung != q.rungs[0] && slices.Equal(first.fresh, q.checked.cleared)
	if !originalCrashed && len(first.fresh) > 0 && first.Status != exec.TimedOut && !isCleared {
		if cause := q.findUninitialised(); cause != nil {
			return crashed(cause), nil
		}
		q.checked.cleared = first.fresh
	}
	crash := first.crash
	if crash == nil {
		return Finding{Result: first.Result}, nil
	}
	if !quick { // a second run confirms it, and gives the block's stacks
		crash.Confirmed = unconfirmed
		if second := q.runChecked(watching(&first.report)).crash; second != nil && second.ID == crash.ID {
			crash, second.Confirmed = second, byRepeating
		}
	}
	// Small blocks lie close, so a far overflow can pass for an error on the next one.
	// And damage that free finds was done by code that is not checked.
	doubtful := first.report.Event == abi.EventUnderflow || first.report.Event == abi.EventUseAfterFree || first.report.Access == 0 && crash.accessText() != ""
	if crash.Heap != nil && q.guardable && (doubtful || !quick) {
		crash, err = q.compareGuarded(crash)
	}
	return crashed(crash), err
}

func crashed(c *Crash) Finding {
	return Finding{Result: exec.Result{Status: exec.Crashed, Signal: unix.SIGABRT}, Crash: c}
}

// compareGuarded tries the original under guard pages, which leave no doubt about
// the block. Where they see the error too, it returns the better of the two reports.
func (q *inquiry) compareGuarded(crash *Crash) (*Crash, error) {
	guarded, err := q.runGuarded(trial{input: q.input})
	g := guarded.Crash
	if g == nil || g.Heap == nil {
		return crash, err
	}
	sameBlock := g.Heap.Size == crash.Heap.Size && g.Heap.Misuse == crash.Heap.Misuse
	switch {
	case crash.Access == "" && crash.accessText() != "", g.Site == crash.Site && !sameBlock:
		crash = g
	case !sameBlock:
		return crash, nil
	case len(crash.Heap.Allocated) == 0: // threads took their blocks in another order
		crash.Heap = g.Heap
	}
	crash.Confirmed, crash.heapMode, crash.checked = byGuardPages, g.heapMode, true
	return crash, nil
}

// shareName gives a crash the id that it has under --heap-check, if its own instruction or call is the first
// to misuse the heap. An overflow is then one bug, whether it stops in time or runs on until it faults.
func (q *inquiry) shareName(t trial, c *Crash) (err error) {
	if c.Heap != nil || c.Class != WildRead && c.Class != WildWrite && c.Class != HeapMisuse {
		return nil
	}
	var cause Finding
	if q.checked != nil {
		cause.Crash = q.first().crash
	}
	if cause.Crash == nil && q.guardable {
		cause, err = q.runGuarded(t)
	}
	if cause.Crash != nil && cause.Crash.Heap != nil && cause.Crash.Site == c.Site && cause.Crash.Heap.isNearBlock() {
		c.ID, c.plainID = cause.Crash.ID, c.ID
	}
	return err
}

// runGuarded looks for heap misuse with guard pages. Blocks that end at their
// last byte catch the most, but they are not aligned as malloc promises. So
// anything that this could have caused is tried again with aligned blocks.
func (x *Examiner) runGuarded(t trial) (Finding, error) {
	for _, t.heap = range []abi.HeapMode{abi.HeapTight, abi.HeapGuarded} {
		f, err := x.run(t)
		if err != nil || f.Crash == nil {
			return f, err
		}
		if heap := f.Crash.Heap; heap != nil && (t.heap == abi.HeapGuarded || !heap.straddles && heap.Misuse != invalidFree) {
			return f, nil
		}
	}
	return Finding{}, nil
}

// findVictim names the function that returned to a bad address, of which the
// crash leaves no trace. It runs again and watches the return address's slot.
func (x *Examiner) findVictim(t trial, c *Crash) (err error) {
	// A guest does not live through being looked at, so each write of that address takes a run.
	const mostRuns = 4
	for skipped, writes := 0, 1; skipped < min(writes, mostRuns) && c.Site == (Frame{}) && err == nil; skipped++ {
		writes = 0
		watched := map[tracer.Task]uint64{}
		watch := func(task tracer.Task) {
			if at := x.machineOf(task).onHost(task, c.lostReturn); watched[task] != at {
				watched[task] = at
				task.Watch(at, tracer.Writes)
			}
		}
		if t.observer.born = watch; x.emulated != nil { // where the guest lies is known only later
			t.observer.syscall = watch
		}
		t.observer.trap = func(task tracer.Task) bool {
			if !task.AtWatchpoint() {
				return false
			}
			m := x.machineOf(task)
			if value, _ := m.processor().Number(task.Read(watched[task], 8)); m.processor().Unsigned(value) == m.processor().Unsigned(uint64(*c.Address)) {
				if writes++; writes > skipped {
					m.whenExact(task, func() { c.blame(m.space(task).Walk(m.registers(task))) })
				}
			}
			return true
		}
		if _, err = x.run(t); x.emulated == nil {
			break
		}
		writes++ // the run ended at the last that was seen
	}
	return err
}

// blame takes the stack as the lost return address is overwritten.
func (c *Crash) blame(stack unwind.Stack) {
	if i := slices.IndexFunc(stack.Frames, func(f unwind.Frame) bool { return f.CFA == c.returnedWith }); i >= 0 {
		c.smashed(stack.Overflowed(i))
	}
}
