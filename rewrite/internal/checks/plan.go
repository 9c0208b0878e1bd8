// Package checks finds what the checked build needs to know of a module beyond
// its control flow: which functions are the C library's, and where its allocator is.
//
// # How the checked build works
//
// Each byte of memory has a byte of shadow, which GS finds from the low 32 bits of its address, so
// a check is one cmp and one branch. Addresses 4 GiB apart share their shadow, so a mark only calls
// the runtime, which judges by the whole address. A function's own frame and named globals need no
// check. The shadow is ordinary memory, which a snapshot puts back.
//
// The allocator marks redzones and freed blocks. A stripped static glibc's allocator is found by
// its messages. The C library reads past a string's end by design, so its functions are judged at
// the call, by their contract. A program's own scan by aligned words or vectors is excused while
// part of each lies in the block.
//
// Fresh blocks are filled with 0xbe, and marked until written. Programs copy padding, so reading
// such bytes only makes the input a suspect. It is then run with two other fills, and with the
// constant that a following comparison has. Another path is not enough, since optimised code tests
// an empty std::optional's value before its flag, and PHP compares whole words past a string's end.
// Calls, stores outside the frame, output or the ending must differ too. Changing what one load
// reads then shows which load it is.
//
// A stack protector's slot is marked while its function runs. Touching it makes a suspect, and the
// stack is unwound to rule out:
//
//   - a frame that never returned, as on a reused coroutine stack: the mark names a function that
//     no longer owns the place;
//   - a scan, as by a garbage collector: the same code reads the return address below the frame or,
//     if it goes by whole words, the one above;
//   - a copy of the stack: it starts below the frame, or is later copied back.
package checks

import (
	"debug/elf"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/rewrite/internal/cfg"
)

// Plan is that knowledge. Its addresses are the original's.
type Plan struct {
	// Hooks has the functions that the checker's allocator stands in for.
	Hooks map[uint64]abi.Rule
	// Early has the functions that the loader calls before any constructor.
	Early map[uint64]bool
	// Main is that function, in a static program whose entry point names it.
	Main uint64
	// HoldsLibc is set if the C library's string functions are among the module's own.
	HoldsLibc bool

	graph *cfg.Graph
	// linked has the rules of the functions that are linked in, by their
	// addresses, and of those that an ifunc chooses, by their slots.
	linked map[uint64]abi.Rule
}

// gnuIndirectFunction is the type of an ifunc's symbol.
const gnuIndirectFunction = elf.STT_LOOS

// Analyse makes the plan for the program, or for a library.
func Analyse(g *cfg.Graph, program bool) *Plan {
	im := g.Image
	static := program && im.IsStatic()
	p := &Plan{graph: g, Hooks: map[uint64]abi.Rule{}, Early: map[uint64]bool{}, linked: map[uint64]abi.Rule{}}
	p.HoldsLibc = static || slices.ContainsFunc(im.Strings(elf.DT_SONAME), func(name string) bool { return strings.HasPrefix(name, "libc.") })
	for _, s := range im.Symbols() {
		if s.Type != elf.STT_FUNC && s.Type != gnuIndirectFunction {
			continue
		}
		// In a library, the loader gives these names to the checker's own library.
		if hook, ok := allocatorRules[s.Name]; ok && program && g.BlockAt(s.Addr) != cfg.None {
			p.Hooks[s.Addr] = hook
		}
		if rule := ruleOf(s.Name); rule != 0 && static && !s.Private {
			p.linked[s.Addr] = rule
		}
		if s.Type == gnuIndirectFunction && !static {
			p.Early[s.Addr] = true
		}
	}
	for _, r := range im.Relocations() {
		if rule, known := p.linked[r.Resolver]; known {
			p.linked[r.Addr] = rule
		} else if r.Resolver != 0 && !static {
			p.Early[r.Resolver] = true
		}
	}
	if static && !p.HasAllocator() {
		p.recogniseGlibc()
	}
	if static {
		p.Main = findMain(g)
	}
	return p
}

// HasAllocator reports whether a pair of functions is hooked.
func (p *Plan) HasAllocator() bool {
	var allocates, frees bool
	for _, hook := range p.Hooks {
		kind := hook & abi.RuleKind
		allocates = allocates || kind == abi.RuleMalloc || kind == abi.RuleOwnAlloc
		frees = frees || kind == abi.RuleFree || kind == abi.RuleOwnFree
	}
	return allocates && frees
}

// Linked returns those of the hooked functions that a fault can name.
func (p *Plan) Linked() (l failure.Linked) {
	calls := map[abi.Rule]string{abi.RuleMalloc: "malloc", abi.RuleCalloc: "calloc", abi.RuleRealloc: "realloc", abi.RuleMemalign: "memalign", abi.RulePosixMemalign: "posix_memalign"}
	for _, addr := range slices.Sorted(maps.Keys(p.Hooks)) {
		if call := calls[p.Hooks[addr]]; call != "" {
			if l.Functions == nil {
				l.Functions, l.Main, l.IsGlibcs = map[string]uint64{}, p.Main, len(findStrings(p.graph, inRealloc)) > 0
			}
			l.Functions[call] = addr
		}
	}
	return l
}

// replaced names the imports that the checker's library stands in for, so that it
// also sees the calls of libraries that are not rewritten, as std::string's.
var replaced = []string{"memcpy", "memmove", "memset"}

// CallRule returns the rule of the function that a call or a jump leads to, or 0.
func (p *Plan) CallRule(in *x86.Inst) abi.Rule {
	switch imp, imported := p.graph.Import(in); {
	case imported && slices.Contains(replaced, imp.Name):
	case imported && imp.Name != "":
		return ruleOf(imp.Name)
	case imported:
		return p.linked[imp.Slot]
	case in.Flow().Direct():
		return p.linked[in.Target()]
	}
	return 0
}

// Unfit says why a program can have no checked build, or nothing if it can.
func (p *Plan) Unfit() string {
	im := p.graph.Image
	sanitizer := func(name string) bool { return strings.Contains(name, "san.so") || strings.HasSuffix(name, "san_init") }
	switch {
	case p.graph.GoSignalEntry != cfg.None:
		return "it is a Go program, whose heap is its own"
	case slices.ContainsFunc(im.Strings(elf.DT_NEEDED), sanitizer),
		slices.ContainsFunc(im.Symbols(), func(s elfimage.Symbol) bool { return sanitizer(s.Name) }):
		return "it is built with a sanitizer already"
	case p.usesGS():
		return "it uses the GS register, which the checks need"
	case im.IsStatic() && !p.HasAllocator():
		return "it is statically linked, and its malloc was not recognised; name it with --allocator ALLOC,FREE"
	}
	return ""
}

// usesGS looks for the instruction that sets the base, and for the two numbers that ask the kernel to.
func (p *Plan) usesGS() bool {
	const archPrctl, setGS = 158, 0x1001
	var uses atomic.Bool
	parallel.For(len(p.graph.Blocks), func(in *x86.Inst, i int) {
		b, call, request := &p.graph.Blocks[i], false, false
		for range p.graph.Walk(b, in) {
			writesBase := in.Is0F(0xae) && in.Prefix&x86.Rep != 0 && !in.RM.Memory && in.Ext() == 3
			call, request = call || in.Imm == archPrctl, request || in.Imm == setGS
			if b.Proven && (writesBase || call && request) {
				uses.Store(true)
			}
		}
		if imp, _ := p.graph.Import(in); request && imp.Name == "arch_prctl" {
			uses.Store(true)
		}
	})
	return uses.Load()
}
