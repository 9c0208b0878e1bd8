package triage

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// Class is the plain name of a kind of crash.
type Class string

// The classes.
const (
	NullAccess         Class = "null access"
	WildRead           Class = "wild read"
	WildWrite          Class = "wild write"
	WildJump           Class = "wild jump"
	StackExhaustion    Class = "stack exhaustion"
	SmashedStack       Class = "smashed stack"
	HeapMisuse         Class = "heap misuse"
	Abort              Class = "abort"
	DivisionByZero     Class = "division by zero"
	IllegalInstruction Class = "illegal instruction"
	ExitCode           Class = "exit code"
	// FatalSignal is any other signal, and a memory fault of which no more is known.
	FatalSignal Class = "fatal signal"
)

// Address is written as a hexadecimal string, since JSON numbers lose bits.
type Address uint64

func (a Address) String() string { return fmt.Sprintf("%#x", uint64(a)) }

// MarshalText implements encoding.TextMarshaler.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Address) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 0, 64)
	*a = Address(n)
	return err
}

// Frame is a place in the original program, in its module's own addresses.
type Frame struct {
	Module   string  `json:"module,omitempty"`
	Address  Address `json:"address"`
	Function string  `json:"function,omitempty"`
	Offset   uint64  `json:"offset,omitempty"` // into Function
}

func (f Frame) String() string {
	return symbols.Place{Module: f.Module, Addr: uint64(f.Address), Function: f.Function, Start: uint64(f.Address) - f.Offset}.String()
}

func frameAt(place symbols.Place, addr uint64) Frame {
	frame := Frame{Module: place.Module, Address: Address(addr), Function: place.Function}
	if place.Function != "" {
		frame.Offset = addr - place.Start
	}
	return frame
}

// shownFrames is how much of a stack a Crash keeps.
const shownFrames = 32

func framesOf(stack []unwind.Frame) []Frame {
	frames := []Frame{}
	for _, f := range stack[:min(len(stack), shownFrames)] {
		frames = append(frames, frameAt(f.Place, f.PC))
	}
	return frames
}

// Crash describes how one run crashed.
type Crash struct {
	// ID is the same for all crashes of one bug.
	ID     string `json:"id"`
	Class  Class  `json:"class"`
	Signal string `json:"signal,omitempty"`
	// Site is the place that names the bug: as a rule, the innermost frame
	// outside the language's runtime.
	Site        Frame  `json:"site"`
	Instruction string `json:"instruction,omitempty"`
	// Access is "read", "write" or "execute" at Address, for a memory fault.
	Access  string   `json:"access,omitempty"`
	Address *Address `json:"address,omitempty"`
	// Message is the last line on stderr before an abort.
	Message   string             `json:"message,omitempty"`
	Registers map[string]Address `json:"registers,omitempty"`
	Stack     []Frame            `json:"stack"`
	Heap      *Heap              `json:"heap,omitempty"`

	// lostReturn is the stack slot from which a ret took a bad address.
	lostReturn uint64
	heapMode   abi.HeapMode
}

// Title says in one line what the bug is.
func (c *Crash) Title() string {
	if c.Heap != nil {
		return fmt.Sprintf("%s (%s) at %s", c.Class, c.Heap.Misuse, c.Site)
	}
	return fmt.Sprintf("%s at %s", c.Class, c.Site)
}

// identify sets the site and derives the ID from it. One bad pointer can be null
// for one input and wild for the next, so kind is coarser than the class.
func (c *Crash) identify(kind string, site Frame) {
	c.Site = site
	sum := sha256.Sum256(fmt.Append(nil, kind, "\x00", site.Module, "\x00", site.Address))
	c.ID = fmt.Sprintf("%x", sum[:4])
}

// registerNames has the general registers in the order of their encoding, then the rest.
var registerNames = []string{
	"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
	"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip", "eflags",
}

func registerValues(r *tracer.Registers) []uint64 {
	return []uint64{
		r.Rax, r.Rcx, r.Rdx, r.Rbx, r.Rsp, r.Rbp, r.Rsi, r.Rdi,
		r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip, r.Eflags,
	}
}
