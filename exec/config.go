package exec

import (
	"cmp"
	"path/filepath"
	"time"
)

// Program is a command line and the conditions under which it runs.
type Program struct {
	// Path is the absolute path of the original, unmodified file.
	Path string
	// Args starts with argv[0]. "@@" inside an argument stands for the input's path, and "@{NAME}" for
	// that of one of its files (package marks); with no mark and no InputPath, the input is on stdin.
	Args []string
	// Env holds KEY=VALUE settings for the program alone. A bare KEY passes ours on. A value may hold marks too.
	Env []string
	// Dir is the working folder.
	Dir string
	// InputPath, if set, is the fixed path at which the program finds its input.
	InputPath string
	// InputExt is the extension, without a dot, of the path that replaces "@@".
	InputExt string
	// InputArg makes "@@" stand for the input's bytes, up to a NUL, and not for its path.
	InputArg bool
	// CGI makes the input an HTTP request, which the program gets as from a web server.
	CGI bool
	// Socket, if set, is where the program takes its input, as "listen tcp:127.0.0.1:80"
	// for a server or "connect unix:/run/app.sock" for a client. An input is then a list
	// of messages, each after its length in 32 little-endian bits.
	Socket string
	// BackEnds accept from the start, for a server that exits without them. Each is written as a client's Socket.
	BackEnds []string
	// OpenStdin gives a server a stdin that never ends, and not an empty one, since it has a console there.
	OpenStdin bool
	// TLS says when the conversation is encrypted. With none, it never is.
	TLS TLS
	// TLSCert and TLSKey are the PEM files that we show a program which checks its peer. The first may hold both.
	TLSCert, TLSKey string
	// Vary has the words of --vary, which make the program's options and the like a part of its input.
	Vary []string
	// Library, if set, is the one that is fuzzed, and Path is its driver. Calls is the text of --call. Without that, an input
	// has calls of its own, or else gets the BestCalls that were found.
	Library, Calls, BestCalls string
	// MemoryMB limits the program's address space. With 0, it has a default limit on
	// the memory that it uses, unless NoMemoryLimit is set.
	MemoryMB      int
	NoMemoryLimit bool
	// CrashExitCode, if not 0, is an exit code that counts as a crash.
	CrashExitCode int
	// HeapCheck runs the checked build or, where there is none, loads the checking allocator.
	HeapCheck bool
	// NoSandbox turns containment off.
	NoSandbox bool
	// AllowWrite lists folders that the contained program may write to.
	AllowWrite []string
	// Sysroot is where QEMU finds another architecture's libraries.
	Sysroot string
	// Unchanged, if set, is asked before each start whether the program's files are still the same.
	Unchanged interface{ Check() error }
}

// Name is that of the file being fuzzed: the library, if there is one.
func (p Program) Name() string { return filepath.Base(cmp.Or(p.Library, p.Path)) }

// TLS is a word that the workspace stores.
type TLS string

// Its values.
const (
	// TLSOff is the user's choice, which stays.
	TLSOff TLS = "off"
	// TLSExplicit is after a client's hello, after STARTTLS, and where a message's name says so.
	TLSExplicit TLS = "explicit"
	// TLSImplicit is the same, for a program whose main connection begins with a handshake.
	TLSImplicit TLS = "implicit"
)

// World is all that a run depends on besides its input and the host's files.
type World struct {
	// Clock and Uptime are CLOCK_REALTIME and CLOCK_MONOTONIC as the program starts, in nanoseconds.
	Clock  uint64
	Uptime uint64
	// Seed chooses the random bytes.
	Seed uint64
	// Pid is the program's process id.
	Pid uint64
}

// Config says what an executor runs.
type Config struct {
	Program Program
	// Executor names the one that the workspace uses, unless that is the default.
	Executor string
	// World is the workspace's. If it is zero, one is chosen for as long as this process lives.
	World World
	// Expected has the faults that are no crash. It is nil if nobody has looked for them.
	Expected ExpectedFaults
	// TargetDir is the folder that the rewriter wrote.
	TargetDir string
	// Timeout is the time that one run may take.
	Timeout time.Duration
	// Entry and Exit, as [MODULE+]NAME or [MODULE+]ADDR in the original's addresses,
	// say where runs start and end. Empty means automatic.
	Entry, Exit string
	// Function, named in the same way, is a (data, size) function to call in
	// place of running the whole program.
	Function string
	// DataArg and SizeArg number Function's buffer and length arguments from 1.
	// Both 0 means the first and the second.
	DataArg, SizeArg int
	// Shortcuts lets requests ask for them.
	Shortcuts bool
	// Ordered is for the executor of inputs with an order of threads, whose parts must have their abi.Halts as bytes.
	Ordered bool
	// OnlySimulated leaves out the runs that would go to the real kernel. They reach nothing.
	OnlySimulated bool
	// StartInput is an input with which the program reaches Entry or Function.
	// If it is nil, the first input that is run serves.
	StartInput []byte
}

// HasPoints reports whether it says where runs start or end.
func (c Config) HasPoints() bool { return c.Entry != "" || c.Exit != "" || c.Function != "" }
