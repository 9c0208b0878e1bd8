package triage

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/triage/shim"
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
	StackOverread      Class = "stack over-read"
	HeapMisuse         Class = "heap misuse"
	Abort              Class = "abort"
	Panic              Class = "panic"
	DivisionByZero     Class = "division by zero"
	IllegalInstruction Class = "illegal instruction"
	CommandInjection   Class = "command injection"
	PathTraversal      Class = "path traversal"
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
	// Guessed is set in a stack's frames that lie outside code with no unwind table.
	Guessed bool `json:"guessed,omitempty"`
}

func (f Frame) String() string {
	if f.Module != "" && f == (Frame{Module: f.Module}) { // a script
		return f.Module
	}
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
		frame := frameAt(f.Place, f.PC)
		frame.Guessed = f.Guessed
		frames = append(frames, frame)
	}
	return frames
}

// Crash describes how one run crashed.
type Crash struct {
	// ID is the same for all crashes of one bug.
	ID    string `json:"id"`
	Class Class  `json:"class"`
	// Severity is rated by Reason.
	Severity Severity `json:"severity"`
	Reason   string   `json:"severity_reason"`
	Signal   string   `json:"signal,omitempty"`
	// Site is the place that names the bug: as a rule, the innermost frame
	// outside the language's runtime.
	Site        Frame  `json:"site"`
	Instruction string `json:"instruction,omitempty"`
	// Access is "read", "write" or "execute" at Address, for a memory fault.
	Access  string   `json:"access,omitempty"`
	Address *Address `json:"address,omitempty"`
	// Size is how many bytes the access has, and Value what a store writes, where these are known.
	Size  uint64   `json:"size,omitempty"`
	Value *Address `json:"value,omitempty"`
	// Rung is how the original was run to show it, and DependsOn what it needs if that was not the first way tried.
	Rung      Rung   `json:"rung,omitempty"`
	DependsOn string `json:"depends_on,omitempty"`
	// Needs has the failed calls and the order of threads without which its input does not crash so.
	Needs []string `json:"needs,omitempty"`
	// Caught is set if a handler of the program's jumped out of the fault, so that the program went on.
	Caught bool `json:"caught,omitempty"`
	// Confirmed says how an error that the original does not show by itself was confirmed.
	Confirmed string `json:"confirmed_by,omitempty"`
	// Message is the last line on stderr before an abort, or a panic's own.
	Message string `json:"message,omitempty"`
	// Source is the FILE:LINE that raised a panic, and Ending is what makes that a bug.
	Source    string             `json:"source,omitempty"`
	Ending    string             `json:"ending,omitempty"`
	Registers map[string]Address `json:"registers,omitempty"`
	Stack     []Frame            `json:"stack"`
	Heap      *Heap              `json:"heap,omitempty"`
	Breakout  *Breakout          `json:"breakout,omitempty"`
	// Spared has the ignored reads of its run that the checked build can run on past, for abi.CheckControl.
	Spared []uint32 `json:"-"`

	// plainID is the ID that it had before shareName, if that gave it another.
	plainID string
	// lostReturn is the stack slot from which a return took a bad address, and returnedWith the stack pointer after that.
	lostReturn, returnedWith uint64
	// processor is set for a guest.
	processor *isa.Processor
	heapMode  abi.HeapMode
	guarded   shim.Blocks // under which a guest's heap error shows
	checked   bool        // it is a finding of the checked build
	survived  bool        // it is caught, or a child's whose parent was there
	inChild   bool        // it ends a process other than the first
	spare     uint32      // its spareKey
	checkSite uint32      // where the checked build stopped
	// shows is set for a cost, which is no crash but is reproduced like one. It says what the script shows.
	shows string
	// lastWords is the end of what the program wrote to stderr.
	lastWords string
	// deliberate is set if the program chose to end.
	deliberate bool
	// callers has the frames of the program's calls that fail, where those are known.
	callers map[failure.Fault]unwind.Frame
	// steeredBy is its input, with only the faults that it needs. That keeps an order of threads even if the crash has once come without.
	steeredBy input.Input
	// raisedAt is where gdb must stop for a panic that ends in no signal.
	raisedAt uint64
	// compared is comparedWith of its instruction.
	compared []uint64
}

// Silent reports whether it is an error that the checked build saw, and the original may survive.
func (c *Crash) Silent() bool { return c.checked }

// IsAtFault reports whether the bug is named by the instruction or call that failed, and not by a caller or a cause.
func (c *Crash) IsAtFault() bool {
	return len(c.Stack) > 0 && c.Site == c.Stack[0] && (c.Heap == nil || c.Heap.Misuse != uninitialised)
}

// Title says in one line what the bug is.
func (c *Crash) Title() string {
	title := fmt.Sprintf("%s at %s", c.Class, c.Site)
	if c.Heap != nil {
		title = fmt.Sprintf("%s (%s) at %s", c.Class, c.Heap.Misuse, c.Site)
	}
	if c.Source != "" {
		title = fmt.Sprintf("%s at %s", c.Class, c.Source)
	}
	if c.Breakout != nil {
		title += ": " + c.Breakout.summary()
	}
	if access := c.accessText(); access != "" && c.Class != StackExhaustion && c.Class != WildJump {
		title += ": " + access
	}
	return title
}

// accessText is "write of 4 bytes", or as much of that as is known.
func (c *Crash) accessText() string {
	switch {
	case c.Access == "" && c.Heap != nil && c.Heap.isAccess():
		return write // it is known by the damage that it left
	case c.Size == 1:
		return c.Access + " of 1 byte"
	case c.Size > 1:
		return fmt.Sprintf("%s of %d bytes", c.Access, c.Size)
	}
	return c.Access
}

// identify sets the site and the severity, and derives the ID. One bad pointer can be null
// for one input and wild for the next, so kind is coarser than the class.
func (c *Crash) identify(kind string, site Frame) {
	c.Site = site
	c.Severity, c.Reason = c.rate()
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

func registerMap(r *tracer.Registers) map[string]Address {
	all := map[string]Address{}
	for i, value := range registerValues(r) {
		all[registerNames[i]] = Address(value)
	}
	return all
}
