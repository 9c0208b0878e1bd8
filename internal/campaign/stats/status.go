// Package stats is what a campaign tells its user. Each part of the campaign fills in its own fields.
package stats

import (
	"time"

	"spotfuzz/sched"
)

// Status is a campaign at one moment. Counts include its earlier sessions, except where noted.
type Status struct {
	Target, Instance, Schedule string
	Workers                    int
	// IsLibrary is set for a target that is fuzzed through lists of calls.
	IsLibrary bool

	Executor string
	// Fallbacks counts this session's runs that the executor handed to a slower one, and Note says why.
	Fallbacks uint64
	Note      string
	// ForkedShare is the part of this session's runs, traces aside, that each took a new process.
	ForkedShare float64
	// Disagreements counts the inputs and edges that differed between the executors and the original.
	Disagreements int
	// Compared counts the inputs that the original has run in this session, as a check on the simulated kernel.
	Compared  int
	Shortcuts ShortcutStatus
	Timeout   time.Duration

	Intake IntakeStatus

	Now                           time.Time
	Elapsed, Session              time.Duration
	LastFind, LastCrash, LastHang time.Time // zero for never
	Execs, SessionExecs           uint64
	Rate, MinuteRate              float64 // runs a second, over the last few seconds and the last minute

	Edges, TotalEdges int
	EdgeHistory       []int // evenly spaced over this session
	Stability         float64

	sched.Stats
	Corpus, Imported, Current, MaxDepth, DryCycles int

	Bugs, Crashes, Unconfirmed, Hangs int
	Ignored                           int    // bugs that have been found, and are not among Bugs
	CrashRuns, TimeoutRuns            uint64 // in this session
	// TimeoutTime is what those have taken. A run that is sure to time out is ended early.
	TimeoutTime time.Duration

	Stages []StageStatus // in this session

	Profiled   int     // seeds
	Multiplier float64 // of the current seed's energy
	Hot        []HotEdge
}

// StageStatus is what one kind of work has cost and found.
type StageStatus struct {
	Name        string
	Runs, Finds uint64
	Share       float64 // of the workers' time
}

// HotEdge is one of the edges in which the profiled seeds spend most cycles.
type HotEdge struct {
	Name  string
	Share float64
}

// Covered is the share of all edges that has been reached.
func (s Status) Covered() float64 { return float64(s.Edges) / float64(max(s.TotalEdges, 1)) }

// IntakeStatus is how far a session is with the seeds and the saved inputs, which come before any mutant.
type IntakeStatus struct {
	Going       bool
	Done, Total int
	// Took is the session's age when that ended, or now.
	Took time.Duration
}

// ShortcutStatus is what the sample of runs on the full path has shown in this session.
type ShortcutStatus struct {
	On                     bool
	Sampled, Disagreements int
	// Short and Full are the time that the sampled runs took each way.
	Short, Full time.Duration
}

// Saved is the share of a run's time that shortcuts save.
func (s ShortcutStatus) Saved() float64 {
	return max(0, float64(s.Full-s.Short)/float64(max(s.Full, 1)))
}

// Notifier tells the user something once.
type Notifier func(format string, args ...any)
