package finds

import (
	"sync/atomic"
	"time"

	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/store/corpus"
)

// Seed is an entry of the queue. Its bytes stay on disk, unless they are held.
type Seed struct {
	Index  int // in the queue, as the schedule numbers it
	ID     int // in its file's name
	Path   string
	Parent *Seed // nil if unknown
	depth  int
	// RunTime is the Cost of its run, and WholeTime the Duration, which is what a time-out limits.
	RunTime, WholeTime time.Duration
	Trace              uint64 // the Path of its runs
	Pioneer            bool   // it reached a new edge, or has no parent

	// The queue's lock guards these.
	corpus.Effort
	claimed  bool // a turn owns it
	profiled bool
	// extra is set during a turn that the schedule did not give, and extraLeft is that turn's time.
	extra     bool
	extraLeft time.Duration

	// Known is nil until its first turn.
	Known atomic.Pointer[Knowledge]
	// Ranked is set once it waits for the original, and diverges if that ends otherwise than the simulation.
	Ranked, Diverges atomic.Bool

	// Only the turn that owns the seed uses these.
	Walk mutate.Walk
}

// Steps is a set of the things that are done once to a seed. The values are stored.
type Steps uint8

// The steps.
const (
	Solved Steps = 1 << iota
	Inverted
	Learned
)

// Knowledge is what has been worked out about one seed. A stored one is never changed.
type Knowledge struct {
	// Shapes has those that are not empty, by a hash of the part's bytes. So a shape follows a part that
	// moves, and is not taken for that of one that has changed. A CRC would not do: all parts that end in theirs have the same.
	Shapes map[uint64]*shape.Shape
	Done   Steps
	// Studied is set if the shapes were learned from this seed or an ancestor.
	Studied bool
}

// FirstAncestor is the entry that all others on the way to this one were made from. It may be the entry itself.
func (s *Seed) FirstAncestor() *Seed {
	for s.Parent != nil {
		s = s.Parent
	}
	return s
}
