package campaign

import (
	"fmt"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/ablation"
	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/campaign/calls"
	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/grammar"
	"spotfuzz/internal/campaign/settings"
	"spotfuzz/internal/campaign/stages"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

// Config says what a campaign fuzzes, how, and for how long.
type Config struct {
	// Instance is where it is kept. The caller holds its lock.
	Instance workspace.Instance
	Target   Target

	Seeds    []string // files; with none and an empty queue, the target's Blank is the seed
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
	Goal    *finds.Goal

	// Files, if set, lets inputs gain the files that the program looks for beside them.
	Files stages.FileFinder

	// Library, if set, is one whose calls have been found, and may be changed.
	Library *calls.Library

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
	Sources []finds.Source
	// CommandLine is ours, for the record.
	CommandLine []string
	// Notify tells the user something once. Any goroutine may call it.
	Notify func(message string)
}

// Target is the program under test.
type Target struct {
	Name string
	// Identity changes whenever earlier measurements stop holding.
	Identity string
	trust.Program
	Form input.Form
	// Blank is the seed of a campaign that was given none, and BlankName its name.
	Blank     input.Input
	BlankName string
	// Edges is how many the executor could report; 0 if unknown.
	Edges int
	// Cells are the ids that count no edges, but values read from tables.
	Cells []abi.Span
	// NameEdge describes an edge for the screen.
	NameEdge func(edge uint32) string
	// Words are strings of the program, which its inputs may need. Keywords are as dict.InOrder has them.
	Words, Keywords [][]byte
	// Clues are for learning its options and variables.
	Clues settings.Clues
	// Injection is for breaking out of its commands and paths.
	Injection stages.Injection
}

// isCool tells the default schedule from the others, which stay as their papers have them.
func (c *Config) isCool() bool { return c.Schedule.String() == sched.Default }

// uses reports whether a use of hot-spots is on.
func (c *Config) uses(name string) bool {
	return c.isCool() && !c.NoShortcuts && !ablation.SwitchedOff(name)
}

// Custom is the user's own mutators, which have AFL++'s interface.
type Custom struct {
	Libraries []string
	// Env holds KEY=VALUE settings that tell them of the campaign.
	Env []string
	// Only switches the built-in mutations off.
	Only bool
	// KeepOriginal keeps queue entries as they were before post-processing.
	KeepOriginal bool
}

func openLibraries(config *Config) (libraries []*custom.Library, _ error) {
	for _, path := range config.Custom.Libraries {
		l, err := custom.Open(path, custom.Options{MaxLen: config.MaxLen, Env: config.Custom.Env, Dir: config.Instance.Dir, Notify: config.Notify})
		if err != nil {
			return nil, err
		}
		libraries = append(libraries, l)
	}
	if config.Custom.Only && !slices.ContainsFunc(libraries, (*custom.Library).Mutates) {
		return nil, stages.ErrNoMutator
	}
	return libraries, nil
}

func (c *Config) notef(format string, args ...any) { c.Notify(fmt.Sprintf(format, args...)) }
