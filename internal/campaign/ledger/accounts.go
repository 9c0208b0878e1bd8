// Package ledger counts a campaign's runs and time, and shares the time among its kinds of work.
// All workers share the Accounts, and each has a Clock.
package ledger

import (
	"slices"
	"sync"
	"time"

	"spotfuzz/internal/campaign/stats"
)

// Account is what one kind of work has cost and found.
type Account struct {
	name   string
	budget Budget

	// The lock of accounts guards the rest.
	runs, finds uint64
	spent       time.Duration
	balance     time.Duration
	recentFinds float64 // by their worth, which fades
}

// Accounts counts the runs and the time of all workers, and shares the time among the stages.
type Accounts struct {
	// all has the accounts that have been opened, in order, and then the last three below.
	all                                 []*Account
	havoc                               *Account
	Calibrating, Confirming, Scheduling *Account

	Started time.Time
	// What earlier sessions of the campaign took.
	earlierTime time.Duration
	earlierRuns uint64

	mu      sync.Mutex
	runs    uint64 // in this session
	opening opening
	paid    time.Duration // the workers' time that has been shared out, and that of earlier sessions
	// lastFind is the campaign's age at the last find of a stage whose budget does not depend on that.
	lastFind time.Duration
	// lastEdge is its age at the last find with a new edge.
	lastEdge time.Duration
}

// HavocName is the account whose runs show when the opening is over.
const HavocName = "havoc"

// calibrationBudget keeps calibration under a tenth of the first minute. In a big
// program a trace costs as much as hundreds of runs, and early on most inputs are
// finds. Past the budget, a find is queued as its first run saw it.
var calibrationBudget = Budget{Share: 0.04, Bank: time.Second}

// NewAccounts goes on from the time and the runs of earlier sessions.
func NewAccounts(earlierTime time.Duration, earlierRuns uint64) *Accounts {
	as := &Accounts{Started: time.Now(), earlierTime: earlierTime, earlierRuns: earlierRuns, lastFind: earlierTime, lastEdge: earlierTime, paid: earlierTime}
	as.Calibrating = &Account{name: "calibrate", budget: calibrationBudget, balance: calibrationBudget.Bank}
	as.Confirming, as.Scheduling = &Account{name: "confirm"}, &Account{name: "schedule"}
	as.all = []*Account{as.Calibrating, as.Confirming, as.Scheduling}
	return as
}

// Open adds a stage's account. All are opened before any is used.
func (as *Accounts) Open(name string, b Budget) *Account {
	a := &Account{name: name, budget: b, balance: b.Bank}
	if name == HavocName {
		as.havoc = a
	}
	as.all = slices.Insert(as.all, slices.Index(as.all, as.Calibrating), a)
	return a
}

func (as *Accounts) Charge(a *Account, elapsed time.Duration) {
	as.mu.Lock()
	defer as.mu.Unlock()
	a.spent += elapsed
	a.balance -= elapsed
}

// Transfer makes one account pay for time that another has been charged.
func (as *Accounts) Transfer(from, to *Account, elapsed time.Duration) {
	as.Charge(from, -elapsed)
	as.Charge(to, elapsed)
}

func (as *Accounts) balance(a *Account) time.Duration {
	as.mu.Lock()
	defer as.mu.Unlock()
	return a.balance
}

func (as *Accounts) countRuns(a *Account, n int) {
	as.mu.Lock()
	defer as.mu.Unlock()
	as.runs += uint64(n)
	a.runs += uint64(n)
	if a == as.havoc {
		as.opening.countRuns(n)
	}
}

func (as *Accounts) CountFind(a *Account, newEdge bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	a.finds++
	if a.budget.Exhausted == 0 {
		as.lastFind = as.earlierTime + time.Since(as.Started)
	}
	if newEdge {
		a.recentFinds++
		as.opening.countEdge()
		as.lastEdge = as.earlierTime + time.Since(as.Started)
	} else {
		a.recentFinds += countFindWorth
	}
}

// IsExhausted reports whether the opening is over, and nothing has been found in the campaign's second half or for ten minutes.
func (as *Accounts) IsExhausted() bool {
	as.mu.Lock()
	defer as.mu.Unlock()
	return as.findsNothing()
}

// findsNothing is isExhausted for a caller that holds the lock.
func (as *Accounts) findsNothing() bool {
	session := time.Since(as.Started)
	age := as.earlierTime + session
	return !as.opening.lasts(session) && age-as.lastFind > min(age/2, 10*time.Minute)
}

// findsNoEdge reports whether the opening is over, and all edges were found in the campaign's first fifth. The caller holds the lock.
func (as *Accounts) findsNoEdge() bool {
	session := time.Since(as.Started)
	return !as.opening.lasts(session) && as.earlierTime+session > 5*as.lastEdge
}

// MustWait reports whether a stage is to be passed over for now, whatever its balance.
func (as *Accounts) MustWait(a *Account) bool { return a.budget.Waits && !as.Opened() }

// Opened reports whether the opening is over.
func (as *Accounts) Opened() bool {
	as.mu.Lock()
	defer as.mu.Unlock()
	return !as.opening.lasts(time.Since(as.Started))
}

func (as *Accounts) SessionRuns() uint64 {
	as.mu.Lock()
	defer as.mu.Unlock()
	return as.runs
}

// Age is the campaign's time and runs over all its sessions.
func (as *Accounts) Age() (time.Duration, uint64) {
	return as.earlierTime + time.Since(as.Started), as.earlierRuns + as.SessionRuns()
}

// Report fills in the accounts' part of a status.
func (as *Accounts) Report(s *stats.Status) {
	as.mu.Lock()
	defer as.mu.Unlock()
	s.Session, s.SessionExecs = s.Now.Sub(as.Started), as.runs
	s.Elapsed, s.Execs = as.earlierTime+s.Session, as.earlierRuns+as.runs
	var spent time.Duration
	for _, a := range as.all {
		spent += a.spent
	}
	for _, a := range as.all {
		s.Stages = append(s.Stages, stats.StageStatus{Name: a.name, Runs: a.runs, Finds: a.finds, Share: float64(a.spent) / float64(max(spent, 1))})
	}
}
