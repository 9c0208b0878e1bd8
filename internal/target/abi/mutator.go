package abi

// The pipes to the helper that hosts a custom mutator. Each request and reply is
// a MutatorMessage and its blobs, each after its length as a uint32.
const (
	MutatorRequestFD = 3
	MutatorReplyFD   = MutatorRequestFD + 1
)

// MutatorCall is a function of AFL++'s custom mutator interface.
type MutatorCall uint32

// The calls. The reply to MutatorInit has a bit for each that the library defines.
const (
	MutatorInit        MutatorCall = iota // Value is the random seed; a blob in the reply says why it failed
	MutatorFuzz                           // up to Value mutants of the first blob, borrowing from the second
	MutatorHavoc                          // a mutant of each blob, or of as many as there is time for
	MutatorPostProcess                    // the same
	MutatorFuzzCount
	MutatorHavocProbability
	MutatorQueueGet
	MutatorQueueNewEntry
	MutatorInitTrim
	MutatorTrim
	MutatorPostTrim // Value is whether the last step kept the coverage
	MutatorSpliceOptout
	MutatorFuzzSend
	MutatorPostRun
	MutatorDeinit
)

// MutatorMessage opens a request or a reply.
type MutatorMessage struct {
	Call  MutatorCall
	Value uint32
	Blobs uint32
	// MaxSize is the length of the longest input.
	MaxSize uint32
}
