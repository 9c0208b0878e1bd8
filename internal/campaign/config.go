package campaign

import (
	"context"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/campaign/grammar"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/sched"
)

// Config says what a campaign fuzzes, how, and for how long.
type Config struct {
	// Instance is where it is kept. The caller holds its lock.
	Instance workspace.Instance
	Target   Target

	Seeds    []string // files; with none and an empty queue, one space is the seed
	Tokens   [][]byte
	Schedule sched.Schedule
	RandSeed uint64
	Workers  int
	MaxLen   int           // of an input
	Timeout  time.Duration // of a run; 0 derives it from the seeds

	// NoShortcuts makes no use of hot-spots, other than that of a schedule of the paper's.
	NoShortcuts bool

	// What the user knows of the inputs, and where to go. Each may be left out.
	Custom  Custom
	Grammar *grammar.Grammar
	Goal    *Goal

	// AllSeeds takes each seed that runs, as a new campaign does, even if the queue is not empty.
	AllSeeds bool
	// SeedsTaken, if set, is called once all seeds have been taken in.
	SeedsTaken func() error
	// Entered, if set, is told of each entry of the queue, old or new. Any worker may call it.
	Entered func(entry workspace.Entry, hits []exec.Hit)
	// Cores says where the workers are pinned.
	Cores parallel.Cores

	// The campaign ends at the first of these that is set and reached.
	MaxTime    time.Duration
	MaxExecs   uint64
	UntilCrash bool
	// Ignore has the bugs that do not end it, and are counted apart.
	Ignore []string

	// Sources offer inputs that were found elsewhere. Other instances of the
	// workspace need not be listed.
	Sources []Source
	// CommandLine is ours, for the record.
	CommandLine []string
	// Notify tells the user something once. Any goroutine may call it.
	Notify func(message string)
}

// Target is the program under test. Each worker calls the Start functions on
// its own pinned thread, so that the program shares its core.
type Target struct {
	Name string
	// Identity changes whenever earlier measurements stop holding.
	Identity string
	// Edges is how many the executor could report; 0 if unknown.
	Edges int
	// Cells are the ids that count no edges, but values read from tables.
	Cells []abi.Span
	// PanicEdges are those that raise a Go or Rust panic, in order.
	PanicEdges []uint32
	// NameEdge describes an edge for the screen.
	NameEdge func(edge uint32) string

	Start func() (exec.OldExecutor, error)
	// StartReference, if set, says that the executor's Run uses a snapshot and
	// its Trace does not. It starts the executor that takes over if they disagree.
	StartReference func() (exec.OldExecutor, error)
	// Shortcuts says that those runs also skip work, unless they are told to take the full path.
	Shortcuts bool
	// Simulated says that those two run the program on a simulated kernel, which must be
	// checked against the confirmer. StartOriginal, if set, takes over if they disagree.
	Simulated      bool
	StartOriginal  func() (exec.OldExecutor, error)
	StartProfiler  func() (exec.Profiler, error)
	StartConfirmer func() (Confirmer, error)
	// StartScreen, if set, starts a quicker way to run the original.
	StartScreen func() (Screen, error)
	// ChecksHeap says that the confirmer sees heap misuse that the executor does not.
	ChecksHeap bool
	// StartChecked starts the checked build. It is nil if there is none.
	StartChecked func() (exec.OldExecutor, error)
	// StartLogger is nil where comparisons cannot be logged.
	StartLogger func() (CompareLogger, error)
	// Messages says that inputs are framed lists of messages.
	Messages bool
	// Words are strings of the program, which its inputs may need.
	Words [][]byte
}

// Confirmer replays crashes on unmodified code.
type Confirmer interface {
	// Confirm gives up with an error when ctx is done.
	Confirm(ctx context.Context, input []byte) (Verdict, error)
	// Compare reports whether an input always crashes, or exits with another code than this.
	Compare(input []byte, exitCode int) (_ Verdict, differs bool, _ error)
	// Outlast gives an input that seems to hang one run, of at most limit. It ends that when ctx is done.
	Outlast(ctx context.Context, input []byte, limit time.Duration) (Verdict, error)
	// SetTimeout shortens the time that each of its runs may take. 0 gives them all of it again.
	SetTimeout(time.Duration)
	Close() error
}

// Screen runs unmodified code quickly, but says little.
type Screen interface {
	// Doubts reports whether an input may crash, or exit with another code than this.
	Doubts(input []byte, exitCode int) (bool, error)
	Close() error
}

// Verdict is what unmodified code did with an input.
type Verdict struct {
	Crashed  bool
	Signal   syscall.Signal
	Bug      string // equal for crashes of one bug; empty if unknown
	ExitCode int
	// Concurrent is set if the run had several threads or processes.
	Concurrent bool
	// Spared has the ignored bad reads that the checked build is to live through.
	Spared []uint32
	// Wary is set if the program notices a tracer, and Excused if more of its children died by design than usually do.
	Wary, Excused bool
	// TimedOut is set if the original ran out of time, and CutShort if any run of the examination did.
	TimedOut, CutShort bool
	Duration           time.Duration
}

// Source offers inputs from outside. Poll is called every few seconds, from a
// goroutine of its own, and may block.
type Source interface {
	Poll() []Import
}

// Import is an outside input. It is kept only if it adds something here.
type Import struct {
	Peer string
	Data []byte
}
