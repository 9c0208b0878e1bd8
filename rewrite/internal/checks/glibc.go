package checks

import (
	"bytes"
	"maps"
	"slices"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
)

// What glibc's allocator prints when its checks fail. An assertion names its function.
const (
	inMalloc = "__libc_malloc"
	inCalloc = "__libc_calloc"
	// Since 2.42, malloc and calloc try the thread's cache and leave the rest to these.
	behindMalloc = "__libc_malloc2"
	behindCalloc = "__libc_calloc2"
	inRealloc    = "realloc(): invalid pointer"
	inFree       = "free(): invalid pointer"
	inUnmap      = "munmap_chunk(): invalid pointer"
)

// outline is what one function refers to.
type outline struct {
	messages []string
	callees  []int32
	callers  int
}

// recogniseGlibc finds the allocator of a stripped static program by its messages.
func (p *Plan) recogniseGlibc() {
	g := p.graph
	outlines := outlineFunctions(g, findStrings(g, inMalloc, inCalloc, behindMalloc, behindCalloc, inRealloc, inFree, inUnmap))
	says := func(f int32, message string) bool { return slices.Contains(outlines[f].messages, message) }
	calls := func(f int32, message string) bool {
		return slices.ContainsFunc(outlines[f].callees, func(callee int32) bool { return says(callee, message) })
	}
	leadsTo := func(f int32, message string) bool { return says(f, message) || calls(f, message) }
	// Where the compiler has copied a function into another, the one with more callers is meant.
	found := map[abi.Rule]int32{}
	offer := func(rule abi.Rule, f int32) {
		if old, ok := found[rule]; !ok || outlines[f].callers > outlines[old].callers {
			found[rule] = f
		}
	}
	for f := range int32(len(outlines)) {
		switch {
		case says(f, inRealloc):
			offer(abi.RuleRealloc, f)
		case says(f, inCalloc), calls(f, behindCalloc):
			offer(abi.RuleCalloc, f)
		case says(f, inMalloc), calls(f, behindMalloc):
			offer(abi.RuleMalloc, f)
		case leadsTo(f, inFree) && leadsTo(f, inUnmap),
			says(f, inFree) && slices.ContainsFunc(outlines[f].callees, func(callee int32) bool { return calls(callee, inUnmap) }):
			offer(abi.RuleFree, f)
		case isUsableSize(g, &g.Functions[f]):
			offer(abi.RuleUsableSize, f)
		}
	}
	for _, needed := range []abi.Rule{abi.RuleMalloc, abi.RuleRealloc, abi.RuleFree} {
		if _, ok := found[needed]; !ok {
			return
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(found)) {
		p.Hooks[g.Functions[found[rule]].Start] = rule
	}
}

// findMain returns the first argument that the entry point gives __libc_start_main, or 0.
func findMain(g *cfg.Graph) (main uint64) {
	entry := g.BlockAt(g.Image.Header.Entry)
	if entry == cfg.None {
		return 0
	}
	var in x86.Inst
	for range g.Walk(&g.Blocks[entry], &in) {
		addr := uint64(in.Imm)
		if in.RIPRelative() {
			addr = in.RIPTarget()
		}
		// Old releases pass two more functions, before it.
		if b := g.BlockAt(addr); in.Flow() == x86.Next && b != cfg.None && g.Functions[g.Blocks[b].Function].Start == addr {
			main = addr
		}
	}
	return main
}

func findStrings(g *cfg.Graph, wanted ...string) map[uint64]string {
	at := map[uint64]string{}
	for _, load := range g.Image.Loads() {
		for _, s := range wanted {
			if i := bytes.Index(g.Image.At(load.Vaddr), []byte("\x00"+s+"\x00")); i >= 0 {
				at[load.Vaddr+uint64(i)+1] = s
			}
		}
	}
	return at
}

func outlineFunctions(g *cfg.Graph, messages map[uint64]string) []outline {
	all := make([]outline, len(g.Functions))
	var in x86.Inst
	for i := range g.Blocks {
		b := &g.Blocks[i]
		o := &all[b.Function]
		for range g.Walk(b, &in) {
			addr := uint64(in.Imm)
			if in.RIPRelative() {
				addr = in.RIPTarget()
			}
			if message, ok := messages[addr]; ok {
				o.messages = append(o.messages, message)
			}
		}
		if b.Taken != cfg.None && g.Blocks[b.Taken].Function != b.Function {
			o.callees = append(o.callees, g.Blocks[b.Taken].Function)
			all[g.Blocks[b.Taken].Function].callers++
		}
	}
	return all
}

// isUsableSize recognises malloc_usable_size, which has no message: a short function
// that calls nothing, reads the word before its argument, and masks a chunk's flags off.
func isUsableSize(g *cfg.Graph, f *cfg.Function) bool {
	const longest, mappedFlag = 128, 2
	var in x86.Inst
	var readsSize, masks, testsFlag bool
	for i := f.First; i < f.Last && f.End-f.Start <= longest; i++ {
		for range g.Walk(&g.Blocks[i], &in) {
			if in.Flow().Calls() || in.Access().Writes {
				return false
			}
			a, computes := in.Arithmetic()
			readsSize = readsSize || in.Is(0x8b) && in.Wide && in.RM.Memory && in.RM.Base == x86.RDI && in.RM.Disp == -8
			masks = masks || computes && a.Immediate && a.Op == x86.And && in.Imm == -8
			testsFlag = testsFlag || computes && a.Immediate && (a.Op == x86.And || a.Op == x86.Test) && in.Imm == mappedFlag
		}
	}
	return readsSize && masks && testsFlag
}
