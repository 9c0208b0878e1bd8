package campaign

import (
	"math"
	"sync"
	"time"
)

// budget limits a stage's share of the campaign's time. The zero value sets no limit.
type budget struct {
	// The share lies between floor and ceiling, by the stage's yield. With no ceiling it is floor.
	floor, ceiling float64
	// exhausted, if set, is its share while the other stages find nothing.
	exhausted float64
	// bank is how much time the stage starts with and may save up.
	bank time.Duration
	// waits keeps the stage from starting until the opening is over.
	waits bool
}

const (
	// parityShare goes to a stage that finds as much in a second as havoc does.
	parityShare = 0.1
	// countFindWorth is what a find with only a new hit count adds to a yield, against one with a new
	// edge. Such finds are most of havoc's, and would otherwise hide a stage that opens new code.
	countFindWorth = 0.25
	// yieldHalfLife is how fast old finds stop counting, so that a share follows a stage's recent yield.
	yieldHalfLife = time.Minute
)

// account is what one kind of work has cost and found.
type account struct {
	name   string
	budget budget

	// The lock of accounts guards the rest.
	runs, finds uint64
	spent       time.Duration
	balance     time.Duration
	// These fade with yieldHalfLife.
	recentFinds, recentSeconds float64
}

// yield is finds per second. One find is assumed, so that a stage that has had
// little time is given more.
func (a *account) yield() float64 { return (a.recentFinds + 1) / (a.recentSeconds + 0.1) }

// accounts counts the runs and the time of all workers, and shares the time among the stages.
type accounts struct {
	// all has an account for each stage, in order, and then the last three below.
	all                                 []*account
	havoc                               *account
	calibrating, confirming, scheduling *account

	started time.Time
	// What earlier sessions of the campaign took.
	earlierTime time.Duration
	earlierRuns uint64

	mu      sync.Mutex
	runs    uint64 // in this session
	opening opening
	// lastFind is the campaign's age at the last find of a stage whose budget does not depend on that.
	lastFind time.Duration
}

func newAccounts(past past) *accounts {
	as := &accounts{started: time.Now(), earlierTime: past.time, earlierRuns: past.runs, lastFind: past.time}
	open := func(name string, b budget) *account {
		a := &account{name: name, budget: b, balance: b.bank}
		as.all = append(as.all, a)
		return a
	}
	for _, s := range stages {
		a := open(s.name, s.budget)
		if s.name == havocStage {
			as.havoc = a
		}
	}
	as.calibrating, as.confirming, as.scheduling = open("calibrate", calibrationBudget), open("confirm", budget{}), open("schedule", budget{})
	return as
}

// pay gives each stage its share of time that has passed.
func (as *accounts) pay(elapsed time.Duration) {
	as.mu.Lock()
	defer as.mu.Unlock()
	fade := math.Exp2(-elapsed.Seconds() / yieldHalfLife.Seconds())
	reference, exhausted := as.havoc.yield(), as.findsNothing()
	for _, a := range as.all {
		share := max(a.budget.floor, min(parityShare*a.yield()/reference, a.budget.ceiling))
		if exhausted {
			share = max(share, a.budget.exhausted)
		}
		a.balance = min(a.balance+time.Duration(share*float64(elapsed)), a.budget.bank)
		a.recentFinds *= fade
		a.recentSeconds *= fade
	}
}

func (as *accounts) charge(a *account, elapsed time.Duration) {
	as.mu.Lock()
	defer as.mu.Unlock()
	a.spent += elapsed
	a.balance -= elapsed
	a.recentSeconds += elapsed.Seconds()
}

func (as *accounts) balance(a *account) time.Duration {
	as.mu.Lock()
	defer as.mu.Unlock()
	return a.balance
}

func (as *accounts) countRuns(a *account, n int) {
	as.mu.Lock()
	defer as.mu.Unlock()
	as.runs += uint64(n)
	a.runs += uint64(n)
	if a == as.havoc {
		as.opening.countRuns(n)
	}
}

func (as *accounts) countFind(a *account, newEdge bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	a.finds++
	if a.budget.exhausted == 0 {
		as.lastFind = as.earlierTime + time.Since(as.started)
	}
	if newEdge {
		a.recentFinds++
		as.opening.countEdge()
	} else {
		a.recentFinds += countFindWorth
	}
}

// isExhausted reports whether the opening is over, and nothing has been found in the campaign's second half or for ten minutes.
func (as *accounts) isExhausted() bool {
	as.mu.Lock()
	defer as.mu.Unlock()
	return as.findsNothing()
}

// findsNothing is isExhausted for a caller that holds the lock.
func (as *accounts) findsNothing() bool {
	session := time.Since(as.started)
	age := as.earlierTime + session
	return !as.opening.lasts(session) && age-as.lastFind > min(age/2, 10*time.Minute)
}

// mustWait reports whether a stage is to be passed over for now, whatever its balance.
func (as *accounts) mustWait(a *account) bool { return a.budget.waits && !as.opened() }

// opened reports whether the opening is over.
func (as *accounts) opened() bool {
	as.mu.Lock()
	defer as.mu.Unlock()
	return !as.opening.lasts(time.Since(as.started))
}

func (as *accounts) sessionRuns() uint64 {
	as.mu.Lock()
	defer as.mu.Unlock()
	return as.runs
}

// age is the campaign's time and runs over all its sessions.
func (as *accounts) age() (time.Duration, uint64) {
	return as.earlierTime + time.Since(as.started), as.earlierRuns + as.sessionRuns()
}

// report fills in the accounts' part of a status.
func (as *accounts) report(s *Status) {
	as.mu.Lock()
	defer as.mu.Unlock()
	s.Session, s.SessionExecs = s.Now.Sub(as.started), as.runs
	s.Elapsed, s.Execs = as.earlierTime+s.Session, as.earlierRuns+as.runs
	var spent time.Duration
	for _, a := range as.all {
		spent += a.spent
	}
	for _, a := range as.all {
		s.Stages = append(s.Stages, StageStatus{a.name, a.runs, a.finds, float64(a.spent) / float64(max(spent, 1))})
	}
}
