package x86

// CarryUse is FlagUse for the carry flag.
func (in *Inst) CarryUse() FlagUse {
	op, ext := in.Op, in.Ext()
	switch {
	case in.Vector:
		return in.FlagUse()
	case in.Map == Map0F38 && op == 0xf6: // adcx
		return ReadsFlags
	case in.Map == Map0F && (op&0xf0 == 0x40 || op&0xf0 == 0x80 || op&0xf0 == 0x90), in.Map == MapBase && op&0xf0 == 0x70:
		return pick(op&0xa == 2, ReadsFlags, LeavesFlags) // below, below or equal, and their opposites
	case in.Map != MapBase:
		return in.FlagUse()
	}
	switch op {
	case 0xf5: // cmc
		return ReadsFlags
	case 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3, 0x80, 0x81, 0x83: // rcl and rcr; adc and sbb
		return pick(ext == 2 || ext == 3, ReadsFlags, in.FlagUse())
	case 0xfe, 0xff: // inc and dec
		return LeavesFlags
	}
	return pick(op&0xf0 == 0x10, ReadsFlags, in.FlagUse()) // adc, sbb
}

// LiveBefore says whether flags are live before an instruction that uses them so.
func (u FlagUse) LiveBefore(liveAfter bool) bool {
	return u == ReadsFlags || u == LeavesFlags && liveAfter
}
