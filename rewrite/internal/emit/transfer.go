package emit

import (
	"spotfuzz/internal/binary/x86"
	"spotfuzz/rewrite/internal/cfg"
)

// wrappers names the imports that would notice that the file has moved.
var wrappers = map[string]routine{
	"dlopen": dlopen, "dladdr": dladdr, "dladdr1": dladdr, "dlinfo": dlinfo,
	"readlink": pathFirst, "__readlink_chk": pathFirst, "readlinkat": pathSecond, "__readlinkat_chk": pathSecond,
	"realpath": pathFirst, "__realpath_chk": pathFirst, "canonicalize_file_name": pathFirst,
}

// openers would too. They are called far more often, so they are wrapped only in a file that names its own.
var openers = map[string]routine{
	"open": pathFirst, "open64": pathFirst, "__open_2": pathFirst, "__open64_2": pathFirst, "fopen": pathFirst, "fopen64": pathFirst,
	"openat": pathSecond, "openat64": pathSecond, "stat": pathFirst, "stat64": pathFirst, "__xstat": pathSecond, "__xstat64": pathSecond,
}

func (m *module) wrapperOf(name string) (wrapper routine, ok bool) {
	if wrapper, ok = wrappers[name]; !ok && m.namesOwnFile {
		wrapper, ok = openers[name]
	}
	return wrapper, ok
}

// writeTransfer writes the instruction that ends block i, which is in w.in.
func (w *writer) writeTransfer(i int32, code []byte) {
	b, in := &w.Graph.Blocks[i], &w.in
	w.standFor(in.Addr, 0)
	w.build.beforeTransfer(w, b)
	if b.Flow.Conditional() {
		w.writeBranch(i, code)
		return
	}
	if b.Flow == x86.Return {
		w.writeReturn(code)
		return
	}
	imp, imported := w.Graph.Import(in)
	w.probe(w.Plan.Blocks[i].Taken, b.Taken)

	kind, form := uint8(jumpAlways), x86.JumpRM
	if b.KeepsReturn {
		w.pushReturnAddress()
	} else if b.Flow.Calls() {
		kind, form = jumpCall, x86.CallRM
	}
	switch wrapper, wrapped := w.wrapperOf(imp.Name); {
	case wrapped:
		if imp.Direct {
			w.opAt(x86.Load64, x86.R8+1, toOriginal, imp.Slot)
		} else {
			w.opAt(x86.LEA, x86.R8+1, toOriginal, in.Target())
		}
		w.jumpOut(kind, toRoutine, uint64(wrapper))
	case imported && imp.Direct:
		w.opAt(form, x86.RAX, toOriginal, imp.Slot)
	case b.Flow.Direct():
		w.goTo(kind, b.Taken, in.Target())
	case kind == jumpAlways && w.f.LookUpJumps:
		w.writeJumpLookUp()
	case kind == jumpCall && w.Graph.LookUpCalls:
		w.jump(jumpCall, w.label(callOf, i))
		w.deferred = append(w.deferred, stub{callOf, i})
	case b.KeepsReturn:
		w.opOn(form, x86.RAX, in, in.RM)
	default:
		w.copy(in, code)
	}
	if kind == jumpCall {
		w.noteIndirectReturn(i)
		w.noteReturn(in.End() - 1)
		w.build.afterCall(w)
	}
	if b.KeepsReturn && b.Next != cfg.None && !w.Graph.Blocks[b.Next].LookedUp {
		w.writeLanding(b.End())
	}
}

func (w *writer) writeBranch(i int32, code []byte) {
	b, in := &w.Graph.Blocks[i], &w.in
	kind, skip := in.Condition(), w.newLabel()
	if b.Flow != x86.Branch {
		// There is no long form, or no short one: branch over a short jump to a plain one.
		size := 1
		if b.Flow == x86.Transaction {
			size = min(4, 1<<in.Log2Width())
		}
		w.bytes(code[:len(code)-size]...)
		w.bytes([]byte{2, 0, 0, 0}[:size]...)
		w.jump(jumpAlways, skip)
		kind = jumpAlways
	}
	if w.needsStub(i) {
		w.jump(kind, w.label(takenOf, i))
		if !w.local(b.Taken) || w.before[b.Taken-w.f.First] != i {
			w.deferred = append(w.deferred, stub{takenOf, i})
		}
	} else {
		w.goTo(kind, b.Taken, in.Target())
	}
	w.place(skip)
}

// pushReturnAddress pushes what the original call would have.
func (w *writer) pushReturnAddress() {
	in := &w.in
	if in.RM.Memory {
		// If reading the target faults, let it do so while the stack is still the original's.
		w.opOn(x86.PushRM, x86.RAX, in, in.RM)
		w.noteStack(8)
		w.reserve(-8)
	}
	if !w.Graph.Image.PositionIndependent() && in.End() < 1<<31 {
		w.pushConstant(int32(in.End()))
		return
	}
	w.push(x86.RAX)
	w.push(x86.RAX)
	w.opAt(x86.LEA, x86.RAX, toOriginal, in.End())
	w.op(x86.Store64, x86.RAX, x86.At(x86.RSP, 8))
	w.pop(x86.RAX)
}

// A look-up saves rcx below the red zone, translates the target in it, and jumps
// to a landing that restores rcx and the stack pointer. The program's own
// registers and flags arrive untouched. On a miss it runs the original instruction.

func (w *writer) writeLanding(original uint64) {
	at := w.newLabel()
	w.place(at)
	w.unit.landings = append(w.unit.landings, landing{original, uint32(at)})
	w.standFor(w.origin, w.redZone()+8)
	w.pop(x86.RCX)
	w.reserve(-w.redZone())
}

// lookUp translates target, and on a hit runs the instruction before, if any,
// and jumps. On a miss it falls through.
func (w *writer) lookUp(target x86.Operand, before []byte) {
	w.withStackBelow(w.redZone(), func() { // every landing takes back this much
		w.push(x86.RCX)
		w.opOn(x86.Load64, x86.RCX, &w.in, target)
		if w.f.Go {
			w.callRoutine(lookUpGo)
		} else {
			w.callRoutine(lookUp)
		}
		hit := x86.JumpRM.Append(before, x86.RAX, x86.Register(x86.RCX))
		w.bytes(0xe3, byte(len(hit))) // jrcxz
		w.bytes(hit...)
		w.pop(x86.RCX)
	})
}

func (w *writer) writeJumpLookUp() {
	w.lookUp(w.in.RM, nil)
	w.opOn(x86.JumpRM, x86.RAX, &w.in, w.in.RM)
}

// writeCallLookUp writes the stub that block i's indirect call was turned into a call of.
func (w *writer) writeCallLookUp(i int32) {
	for range w.Graph.Walk(&w.Graph.Blocks[i], &w.in) { // leaves the call in w.in
	}
	w.place(w.label(callOf, i))
	w.standFor(w.in.Addr, 8)
	w.writeJumpLookUp()
}

func (w *writer) writeReturn(code []byte) {
	if w.f.LookUpReturns && w.in.Imm == 0 {
		// Moving the saved rcx up by a word drops the return address.
		top := x86.At(x86.RSP, 0)
		w.lookUp(top, x86.PopRM.Append(nil, x86.RAX, top))
	}
	w.bytes(code...)
}
