package cfg

import "spotfuzz/internal/binary/x86"

// chooseReturnAddresses finds the calls that must push their original return
// address. It runs before any function is kept, since a kept callee may need it too.
func (r *recovery) chooseReturnAddresses() {
	// A few such addresses are chance, or the cases of a switch after a call that never returns.
	const chance, share = 32, 10
	calls, listed := 0, 0
	for i := range r.Blocks {
		if b := &r.Blocks[i]; b.Flow.Calls() {
			if calls++; r.returnIsTaken(b) {
				listed++
			}
		}
	}
	r.listsReturns = listed > chance && listed*share > calls
	for i := range r.Blocks {
		b := &r.Blocks[i]
		r.chooseReturnAddress(&r.Functions[b.Function], b)
		b.KeepsReturn = b.KeepsReturn || r.listsReturns && r.returnIsTaken(b)
	}
}

func (r *recovery) returnIsTaken(b *Block) bool {
	return b.Flow.Calls() && r.is(b.End(), markTaken) && !r.is(b.End(), markEntry)
}

func (r *recovery) chooseReturnAddress(f *Function, b *Block) {
	b.KeepsReturn = f.Go && b.Flow.Calls()
	if f.Go || b.Flow != x86.Call || b.Taken == None {
		return
	}
	callee := &r.Blocks[b.Taken]
	// A call into the middle of a function is made for the address that it pushes.
	b.KeepsReturn = r.readsReturn(callee) || !r.is(callee.Addr, markEntry) && r.Functions[callee.Function].known
	if b.KeepsReturn && b.Next != None && b.Next != b.Taken {
		r.Blocks[b.Next].Proven = false // the callee may take what follows the call as data
	}
}

// readsReturn reports whether the function entered at b, or one that it
// forwards to, looks at its return address.
func (r *recovery) readsReturn(b *Block) bool {
	if b.Flow == x86.Jump && b.Taken != None && r.Functions[r.Blocks[b.Taken].Function].ReadsReturn {
		return true
	}
	return r.Functions[b.Function].ReadsReturn
}
