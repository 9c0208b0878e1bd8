package triage

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/run/tracer"
)

// A turn is one round of a loop that gets nowhere: it takes the same path, reads the same addresses and compares the same
// values as the rounds before it. It may still count or write. A guest's loop shows so in the code that QEMU has made of it.
type turn struct {
	steps int
	// sum is the same wherever in the turn it was entered.
	sum uint64
}

// stepper follows a stopped task one instruction at a time.
type stepper struct {
	task tracer.Task
	code map[uint64]*instruction
	// compared are the operands that have last set the flags.
	compared [2]uint64
	steps    uint64
}

var stepSeed = maphash.MakeSeed()

// steppedCalls are the system calls that a loop may keep making. None starts or ends a task, or names a path.
var steppedCalls = []uint64{
	unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_LSEEK, unix.SYS_RECVFROM, unix.SYS_RECVMSG,
	unix.SYS_POLL, unix.SYS_PPOLL, unix.SYS_SELECT, unix.SYS_PSELECT6, unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_SCHED_YIELD,
}

// findTurn steps through a few turns, if the task is in such a loop.
func (s *stepper) findTurn() (_ turn, found bool) {
	// So many steps take a tenth of a second. The first few may use flags that were set before.
	const steps, settling, leastTurns = 6000, 64, 3
	trace := make([]uint64, steps)
	for i := range trace {
		if trace[i], found = s.step(); !found {
			return turn{}, false
		}
	}
	trace = trace[settling:]
	for t := (turn{steps: 1}); t.steps <= len(trace)/leastTurns; t.steps++ {
		if t.sum += trace[t.steps-1]; slices.Equal(trace[t.steps:], trace[:len(trace)-t.steps]) {
			return t, true
		}
	}
	return turn{}, false
}

// step runs one instruction, and returns a hash of all in it that could end a loop.
func (s *stepper) step() (hash uint64, ok bool) {
	r := s.task.Registers()
	in := s.code[r.Rip]
	if in == nil {
		in = new(decode(s.task, r.Rip))
		s.code[r.Rip] = in
	}
	if in.code == nil || in.Is0F(0x05) && !slices.Contains(steppedCalls, r.Rax) {
		return 0, false
	}
	state := [5]uint64{r.Rip, r.Rsp}
	if in.Access().Reads {
		state[2], _ = in.operand(&r)
	}
	switch {
	case in.Flow() == x86.Branch, in.IsChoice():
		copy(state[3:], s.compared[:])
	case in.Flow() == x86.CountBranch, in.Prefix&(x86.Rep|x86.RepNE) != 0 && in.Is(0xa0|in.Op&0xf): // loop, and the string instructions
		state[3] = r.Rcx
	case in.FlagUse() == x86.SetsFlags:
		s.compared = s.operands(in, &r)
	}
	s.steps++
	s.task.Step(0)
	s.task.AwaitStop()
	return maphash.Comparable(stepSeed, state), s.task.SignalInfo().Signal == int32(unix.SIGTRAP)
}

func (s *stepper) operands(in *instruction, r *tracer.Registers) [2]uint64 {
	value := func(o x86.Operand, log2Width uint8) uint64 {
		var word [8]byte
		if addr, _ := in.operand(r); o.Memory {
			copy(word[:], s.task.Read(addr, 1<<log2Width))
			return binary.LittleEndian.Uint64(word[:])
		} else if log2Width == 0 && o.HighByte && o.Base >= x86.RSP {
			return registerValues(r)[o.Base&3] >> 8 & 0xff
		}
		return registerValues(r)[o.Base] << (64 - 8<<log2Width)
	}
	switch a, isArithmetic := in.Arithmetic(); {
	case isArithmetic && a.Immediate:
		return [2]uint64{value(a.A, a.Log2Width)}
	case isArithmetic:
		return [2]uint64{value(a.A, a.Log2Width), value(a.B, a.Log2Width)}
	case in.Map == x86.MapBase && in.HasModRM:
		return [2]uint64{value(in.RM, in.Log2Width())}
	}
	return [2]uint64{s.steps} // a vector register is not read, and so is taken to change
}
