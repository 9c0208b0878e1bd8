// Package checks finds what the checked build needs to know of a module beyond
// its control flow: which functions are the C library's, and where its allocator is.
package checks

import (
	"debug/elf"
	"slices"
	"strings"
	"sync/atomic"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
)

// Plan is that knowledge. Its addresses are the original's.
type Plan struct {
	// Hooks has the functions that the checker's allocator stands in for.
	Hooks map[uint64]abi.Rule
	// Early has the functions that the loader calls before any constructor.
	Early map[uint64]bool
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
	static := program && im.Prog(elf.PT_INTERP) == nil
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
	case im.Prog(elf.PT_INTERP) == nil && !p.HasAllocator():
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
