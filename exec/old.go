package exec

import "time"

// MaxInput is the size of the largest input, as in AFL++, unless Config.LongInputs is set.
const MaxInput = 1 << 20

// MaxLongInput is the size of the largest input if it is.
const MaxLongInput = 64 << 20

// OldExecutor runs inputs through one program. One goroutine uses it at a time.
type OldExecutor interface {
	// Run runs a prefix of inputs, at least one, fills the same prefix of
	// results and returns its length. It stops early to keep the caller
	// responsive. Hits is filled only for runs that are New or did not exit.
	Run(inputs [][]byte, results []Result) (int, error)
	// Trace runs one input in the most trustworthy way that the executor has,
	// and always fills Hits.
	Trace(input []byte) (Result, error)
	// Ignore marks the buckets of hits as known, so they make no run New.
	Ignore(hits []Hit)
	// SetTimeout changes the time that one run may take.
	SetTimeout(d time.Duration)
	// Info describes the executor as it works now.
	Info() Info
	Close() error
}

// Profiler measures single inputs exactly, for the hot-spot model.
type Profiler interface {
	// Profile returns the edges that input takes, in edge order.
	Profile(input []byte) ([]EdgeTime, Result, error)
	Close() error
}
