package ehframe

// Catches reports whether the first action for the call at pc is a catch, and not a clean-up or a filter.
func (l *LSDA) Catches(pc uint64) bool {
	for _, s := range l.Sites {
		if s.Start <= pc && pc < s.End && s.LandingPad != 0 && s.Action != 0 {
			r := reader{data: l.actions}
			r.bytes(s.Action - 1)
			return r.sleb() > 0
		}
	}
	return false
}
