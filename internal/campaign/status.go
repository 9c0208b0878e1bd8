package campaign

import (
	"time"

	"spotfuzz/sched"
)

// Status is a campaign at one moment. Counts include its earlier sessions, except where noted.
type Status struct {
	Target, Instance, Schedule string
	Workers                    int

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

// Status may be called from any goroutine, also after Run.
func (c *Campaign) Status() Status {
	s := Status{
		Target: c.config.Target.Name, Instance: c.config.Instance.Name, Schedule: c.config.Schedule.String(),
		TotalEdges: c.config.Target.Edges, Now: time.Now(),
	}
	c.disputes.report(&s)
	c.executors.report(&s)
	c.archive.report(&s)
	c.queue.report(&s)
	c.faults.report(&s)
	c.accounts.report(&s)
	c.queue.intake.report(&s)
	c.trends.report(&s)
	return s
}
