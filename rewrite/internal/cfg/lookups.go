package cfg

import (
	"slices"
	"sort"
)

// chooseLookUps decides which transfers translate an original address at run
// time, and which blocks they can find. An address that is not found runs the
// original code, so these choices bear on coverage and speed alone.
func (r *recovery) chooseLookUps() {
	r.LookUpCalls = r.guessed || r.goSignal != 0
	// Once original return addresses are about, a longjmp or the unwinder may jump to one.
	allJumps := r.LookUpCalls || r.listsReturns || slices.ContainsFunc(r.Functions, func(f Function) bool { return f.ReadsReturn })
	for i := range r.Functions {
		f := &r.Functions[i]
		r.TranslatesReturns = r.TranslatesReturns || f.ReadsReturnAt(f.Start) && r.is(f.Start, markTaken)
		f.LookUpJumps = allJumps || f.fragment
		f.LookUpReturns = f.LookUpReturns || f.ReadsReturn || f.Go || r.listsReturns
		for j := f.First; j < f.Last; j++ {
			b := &r.Blocks[j]
			if r.is(b.Addr, markLookUp) || r.LookUpCalls && r.is(b.Addr, markEntry) && !f.fragment {
				b.Entered, b.LookedUp, b.Switch = true, true, r.switchTo(b.Addr)
				f.LookUpJumps = f.LookUpJumps || b.Addr != f.Start
			}
		}
		r.enterLandingPads(f, allJumps)
	}
	for i := range r.Blocks {
		if from := r.Blocks[i].Switch; from != None {
			r.Functions[r.Blocks[from].Function].LookUpJumps = true
		}
	}
	for _, jump := range r.lookUpAt {
		if from := r.blockAround(jump); from != None {
			r.Functions[r.Blocks[from].Function].LookUpJumps = true
		}
	}
}

func (r *recovery) switchTo(addr uint64) int32 {
	jump := r.switchOf[addr]
	if e := r.extentAt(jump); jump <= manySwitches || e != nil && e.strays {
		return None
	}
	return r.blockAround(jump)
}

func (r *recovery) blockAround(addr uint64) int32 {
	i := sort.Search(len(r.Blocks), func(i int) bool { return r.Blocks[i].Addr > addr }) - 1
	if i < 0 || addr >= r.Blocks[i].End() {
		return None
	}
	return int32(i)
}

func (r *recovery) enterLandingPads(f *Function, lookedUp bool) {
	if f.LSDA == nil {
		return
	}
	for _, site := range f.LSDA.Sites {
		if i := r.BlockAt(site.LandingPad); i != None && site.LandingPad != 0 {
			b := &r.Blocks[i]
			b.Entered, b.LookedUp = true, b.LookedUp || lookedUp
		}
	}
}
