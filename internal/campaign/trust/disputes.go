package trust

import (
	"fmt"
	"slices"
	"sync"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/stats"
)

// Every difference is reported, but a rare one is not worth a tenth of the speed: a
// wild read or a hash of an address goes by the process's layout. These shares are.
const (
	wrongRunsShare = 0.01 // of the inputs compared between a snapshot and a fresh process
	disputedShare  = 0.02 // of the edges reached, so any edge of a small program
	// divergedShare, of the inputs compared with the original, is higher since ptrace is slower still.
	divergedShare = 0.25
)

// level is how far a campaign trusts the quick ways of running. It only ever falls.
type level int

const (
	trustSnapshots  level = iota
	trustSimulation       // every run is Fresh
	trustOriginal         // Program.NewUnsimulated
)

// disputes is the evidence that shortcuts, snapshots or the simulated kernel
// change what the program does. Any goroutine may use it.
type disputes struct {
	reached *finds.Reached
	notef   stats.Notifier
	said    sync.Map

	mu                  sync.Mutex // guards all below
	compared, wrongRuns int
	originals, diverged int             // inputs compared with the original, and those that differed
	edges               map[uint32]bool // those that differ although traces agree on them
	shortcuts           stats.ShortcutStatus
	level               level
	reason              string // why the level has fallen
}

// sayOnce tells the user of the first difference of a kind.
func (d *disputes) sayOnce(kind, format string, args ...any) {
	if _, said := d.said.LoadOrStore(kind, true); !said {
		d.notef(format, args...)
	}
}

func (d *disputes) countComparison() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.compared++
}

// addWrongRun counts an input that went one way from a snapshot and another in a fresh process.
func (d *disputes) addWrongRun() {
	d.mu.Lock()
	d.wrongRuns++
	wrong, compared := d.wrongRuns, d.compared
	d.mu.Unlock()
	d.weigh(float64(wrong) >= wrongRunsShare*float64(compared), fmt.Sprintf("%d of %d inputs ran differently in a fresh process", wrong, compared))
}

// addEdges counts edges that a snapshot and a fresh process took differently, in a trace that took so many.
func (d *disputes) addEdges(edges []uint32, taken int) {
	if len(edges) == 0 {
		return
	}
	d.mu.Lock()
	for _, edge := range edges {
		d.edges[edge] = true
	}
	disputed := len(d.edges)
	d.mu.Unlock()
	reached, _ := d.reached.Edges()
	d.weigh(float64(disputed) >= disputedShare*float64(max(reached, taken)), fmt.Sprintf("%d of the edges differed in a fresh process", disputed))
}

func (d *disputes) weigh(tooMuch bool, difference string) {
	switch {
	case !tooMuch:
		d.sayOnce("snapshot", "%s; the fresh process is believed, and if more differ the campaign moves to fork", difference)
	case !d.dropShortcuts(difference):
		d.demote(difference)
	}
}

// addOriginal counts an input that was compared with the original. The difference is empty if there was none.
func (d *disputes) addOriginal(difference string, canLeave bool) {
	d.mu.Lock()
	d.originals++
	if difference != "" {
		d.diverged++
	}
	tooMuch := float64(d.diverged) > divergedShare*float64(d.originals)
	d.mu.Unlock()
	switch {
	case difference == "":
	case tooMuch && canLeave:
		d.lower(trustOriginal, "the simulated kernel does not suit this program, so it runs under ptrace", difference)
	default:
		d.sayOnce("simulation", "%s; mutants of such inputs are also tried on the original, and --executor ptrace runs all there", difference)
	}
}

func (d *disputes) anyEdge() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.edges) > 0
}

// undisputed removes from edges those that have been counted.
func (d *disputes) undisputed(edges []uint32) []uint32 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(edges, func(edge uint32) bool { return d.edges[edge] })
}

// demote makes every worker give up snapshots before its next run.
func (d *disputes) demote(reason string) {
	d.lower(trustSimulation, "snapshots do not suit this program, so it runs under fork", reason)
}

func (d *disputes) lower(to level, news, reason string) {
	d.mu.Lock()
	fell := d.level < to
	if fell {
		d.level, d.reason = to, reason
	}
	d.mu.Unlock()
	if fell {
		d.notef("%s: %s", news, reason)
	}
}

func (d *disputes) trusted() level {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.level
}

// report fills in the disputes' part of a status.
func (d *disputes) report(s *stats.Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s.Note, s.Disagreements = d.reason, d.wrongRuns+d.diverged+len(d.edges)+d.shortcuts.Disagreements
	s.Shortcuts, s.Compared = d.shortcuts, d.originals
	s.Shortcuts.On = d.takesShortcuts()
}
