package uses

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/isa"
)

// convention is how a processor passes arguments and results.
type convention struct {
	args []isa.Reg
	// extras carry arguments only to a file's private functions on i386, and the result's address on AArch64.
	extras    []isa.Reg
	resultReg isa.Reg
	// scratch has a bit for each register that a call may change.
	scratch uint64
	// stack is where the further arguments start, from the stack pointer before a call, which moves that by pushed.
	stack, pushed int64
	// table, if set, holds the address of the offset table plus bias. Own, if set, holds that of the function.
	table, own isa.Reg
	bias       int64
}

var mipsConvention = convention{args: []isa.Reg{4, 5, 6, 7}, resultReg: 2, scratch: 0x8300fffe, stack: 16, table: 28, own: 25, bias: 0x7ff0}

var conventions = map[*isa.Processor]convention{
	isa.AMD64:  {args: []isa.Reg{5, 4, 1, 2, 8, 9}, scratch: 0xf37, pushed: 8},
	isa.I386:   {extras: []isa.Reg{0, 2, 1}, scratch: 7, pushed: 4, table: 3},
	isa.ARM64:  {args: []isa.Reg{0, 1, 2, 3, 4, 5, 6, 7}, extras: []isa.Reg{8}, scratch: 0x4007ffff},
	isa.ARM:    {args: []isa.Reg{0, 1, 2, 3}, scratch: 0x500f},
	isa.MIPS:   mipsConvention,
	isa.MIPSEL: mipsConvention,
}

const (
	// maxSteps is how many instructions a pass follows calls for, which takes a few seconds and is enough for 2 MB of
	// code. After that it looks only at the start of each exported function.
	maxSteps = 1_500_000
	// maxCallDepth keeps a long chain of calls from using up memory.
	maxCallDepth = 100
	// maxReached is how many functions count toward the Reach of all exports together, which takes under a second.
	maxReached = 4_000_000
)

// Library has the facts of a file's exported functions.
type Library struct {
	image *elfimage.Image
	*isa.Processor
	convention
	filled map[uint64]elfimage.Slot
	text   []elfimage.Range
	// mangled has the exported functions of C++.
	mangled map[uint64]bool

	functions map[uint64]*Function
	// stored has the addresses that code stores in fields, by offset. Earlier is that of the first pass.
	stored, earlier       map[int64][]uint64
	steps, depth, exports int
}

// Read looks at every exported function.
func Read(image *elfimage.Image) (*Library, error) {
	order, word := image.Format()
	p := isa.For(image.Machine(), order, word)
	if p == nil {
		return nil, fmt.Errorf("its processor, %s with %d bits, is not supported", image.Machine(), 8*word)
	}
	l := &Library{image: image, Processor: p, convention: conventions[p], filled: image.Slots(), text: image.Text()}
	exports := image.Exports()
	l.exports, l.mangled = len(exports), map[uint64]bool{}
	for _, s := range exports {
		l.mangled[s.Pointer()] = strings.HasPrefix(s.Name, "_ZN")
	}
	for pass := 0; pass < 2 && l.steps < maxSteps; pass++ {
		l.functions, l.earlier, l.stored, l.steps = map[uint64]*Function{}, l.stored, map[int64][]uint64{}, 0
		for _, s := range exports {
			l.Function(s.Pointer())
		}
		seen := map[uint64]bool{}
		for _, s := range exports {
			l.visit(s.Pointer(), seen)
		}
	}
	l.learnFromFields()
	var exported []*Function
	for _, s := range exports {
		exported = append(exported, l.Function(s.Pointer()))
	}
	l.learnPairs(exported)
	return l, nil
}

// Function returns the facts of the function at an address, which is odd for Thumb code.
func (l *Library) Function(addr uint64) *Function {
	if f := l.functions[addr]; f != nil {
		return f
	}
	if l.depth > maxCallDepth || l.depth > 0 && l.steps > maxSteps {
		return opaque
	}
	l.functions[addr] = opaque // for as long as it may call itself
	l.depth++
	l.functions[addr] = newFlow(l).run(addr)
	l.depth--
	return l.functions[addr]
}

// visit looks at the functions that are new among those that one leads to.
func (l *Library) visit(addr uint64, seen map[uint64]bool) {
	if !seen[addr] && l.steps < maxSteps {
		seen[addr] = true
		for _, next := range l.Function(addr).leadsTo {
			l.visit(next, seen)
		}
	}
}

// Reach is how many instructions a function has, with all those that it calls or takes the address of.
func (l *Library) Reach(pointer uint64) (size int) {
	seen := map[uint64]bool{pointer: true}
	for queue := []uint64{pointer}; len(queue) > 0; queue = queue[1:] {
		f := l.functions[queue[0]]
		if f == nil {
			continue
		}
		size += f.size
		for _, next := range f.leadsTo {
			if !seen[next] && len(seen)*l.exports < maxReached {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return size
}

func (l *Library) isCode(pointer uint64) bool {
	addr, _ := l.Split(pointer)
	return slices.ContainsFunc(l.text, func(r elfimage.Range) bool { return r.Has(addr) })
}

// load returns the word at an address of the file, if it is always the same.
func (l *Library) load(addr uint64) value {
	if s, ok := l.filled[addr]; ok && s.Symbol != "" {
		return value{kind: imported, n: int64(addr)}
	} else if ok {
		return value{kind: address, n: int64(s.Target)}
	}
	if l.Processor == isa.ARM && l.isCode(addr) {
		return value{kind: constant, n: int64(int32(l.image.Word(addr)))}
	}
	return value{}
}

// textAt returns the short, printable string that a value points to, or "".
func (l *Library) textAt(v value) string {
	const longest = 64
	if v.kind != address {
		return ""
	}
	text, _, ends := bytes.Cut(l.image.Slice(l.Wrap(uint64(v.n)), longest), []byte{0})
	if !ends || bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ""
	}
	return string(text)
}

func (l *Library) tableAddress() value {
	return value{kind: address, n: int64(l.image.Tag(elf.DT_PLTGOT)) + l.bias}
}

// Registers is how many words of arguments are passed in those.
func (l *Library) Registers() int { return len(l.args) }

// ReturnsByArgument reports whether the address for a result that is returned in memory is passed as the first argument.
func (l *Library) ReturnsByArgument() bool { return l.Processor != isa.ARM64 }
