package unwind

import "spotfuzz/internal/binary/isa"

// longestWrapper, in bytes, leaves room for a test, some counting and a message on failure.
const longestWrapper = 256

// PassesArgumentOn reports whether the site is the call in a mere wrapper: a short
// function with no loop, whose first call takes one of its own arguments as its first.
func (s *Site) PassesArgumentOn() bool {
	if s.module == nil || s.Function == "main" || s.Start == 0 || s.end > s.Start+longestWrapper {
		return false
	}
	m, state := s.module, s.module.entered(s.start())
	for in := m.decode(s.start()); in != nil && in.Addr <= s.Addr; in = m.decode(in.End()) {
		if in.Flow != isa.Return {
			state.Run(in)
		}
		if in.Flow.Calls() {
			return m.processor.Holds(in, s.Addr) && state.IsArgument(state.FirstArgument()) && s.soonEnds(in.End())
		}
	}
	return false
}

// TakesFormat reports whether the site's function is variadic, or only tests its arguments.
func (s *Site) TakesFormat() bool { return s.Helper(s.start(), MaybeFatal) == MaybeFatal }

// soonEnds reports whether the code after the site's call does not come back to it, nor go on beyond a wrapper's end.
func (s *Site) soonEnds(after uint64) bool {
	state, left := s.module.entered(after), longestWrapper/4
	state.Called()
	for in := range s.module.explore(after, state, 0) {
		if left--; s.isAt(in) || left < 0 && s.end == 0 {
			return false
		}
	}
	return true
}
