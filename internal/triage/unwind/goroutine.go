package unwind

import (
	"slices"

	"spotfuzz/internal/run/tracer"
)

// OverflowedGoroutine returns the stack that has outgrown Go's limit, given that of the abort which
// follows on the thread's own stack. r14 then holds a runtime.g, whose first fields no release has moved.
func (s *Space) OverflowedGoroutine(abort Stack, r *tracer.Registers) (_ Stack, found bool) {
	const (
		low, high, thread, sp, pc = 0, 8, 48, 56, 64
		// threadSize covers the goroutines in a runtime.m. The frame pointer follows pc, at a distance that has varied.
		threadSize      = 256
		firstBP, lastBP = pc + 32, pc + 40
	)
	if !slices.ContainsFunc(abort.Frames, func(f Frame) bool { return f.Function == "runtime.newstack" }) {
		return Stack{}, false
	}
	word := func(addr uint64) uint64 {
		value, _ := s.Task.Word(addr) // 0 is no pointer
		return value
	}
	m := word(r.R14 + thread)
	for field := m; field < m+threadSize; field += 8 {
		g := word(field)
		if g == r.R14 || word(g+thread) != m {
			continue
		}
		for at := g + firstBP; at <= g+lastBP; at += 8 {
			if bp := word(at); word(g+low) < bp && bp < word(g+high) {
				return s.Stack(&tracer.Registers{Rip: word(g + pc), Rsp: word(g + sp), Rbp: bp}), true
			}
		}
	}
	return Stack{}, false
}
