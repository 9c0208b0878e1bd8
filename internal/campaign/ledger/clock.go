package ledger

import (
	"context"
	"errors"
	"time"
)

// ErrDone unwinds a worker when the campaign has reached a limit or been cancelled.
var ErrDone = errors.New("the campaign is over")

// Clock charges each moment and each run of one worker to an account, and tells it when to stop.
type Clock struct {
	Ctx      context.Context
	Accounts *Accounts
	maxRuns  uint64 // of the session; 0 for no limit

	Doing           *Account
	since, lastPaid time.Time
}

func NewClock(ctx context.Context, as *Accounts, maxRuns uint64) *Clock {
	now := time.Now()
	return &Clock{Ctx: ctx, Accounts: as, maxRuns: maxRuns, Doing: as.Scheduling, since: now, lastPaid: now}
}

// Enter starts charging a, and returns the account that was charged until now.
func (c *Clock) Enter(a *Account) *Account {
	now, was := time.Now(), c.Doing
	c.Accounts.Charge(was, now.Sub(c.since))
	c.Doing, c.since = a, now
	return was
}

// Excuse takes the time since a moment in the present stage off that stage's account.
func (c *Clock) Excuse(began time.Time) {
	took := time.Since(began)
	c.Accounts.Charge(c.Accounts.Scheduling, took)
	c.since = c.since.Add(took)
}

// PayStages shares out the time that this worker has been charged since the last call.
func (c *Clock) PayStages() {
	c.Accounts.pay(c.since.Sub(c.lastPaid))
	c.lastPaid = c.since
}

// Balance is how much time the present stage has left.
func (c *Clock) Balance() time.Duration { return c.Accounts.balance(c.Doing) - time.Since(c.since) }

// InBudget reports whether the present stage has time left.
func (c *Clock) InBudget() bool { return c.MayOverdraw(0) }

// MayOverdraw reports whether the present stage has overdrawn its time by less than this.
func (c *Clock) MayOverdraw(by time.Duration) bool {
	return c.Doing.budget == Budget{} || c.Balance() > -by
}

// HasSaved reports whether the present stage has this share of its bank.
func (c *Clock) HasSaved(share float64) bool {
	return c.MayOverdraw(-time.Duration(share * float64(c.Doing.budget.Bank)))
}

// GoesOn reports whether the present stage has time left, and the campaign has not been told to stop.
func (c *Clock) GoesOn() bool { return c.InBudget() && !c.Cancelled() }

// HasTimeToSpare reports whether the present stage has saved enough for work that can wait.
func (c *Clock) HasTimeToSpare() bool { return c.HasSaved(0.5) }

// Cancelled reports whether the campaign has been told to stop.
func (c *Clock) Cancelled() bool { return c.Ctx.Err() != nil }

func (c *Clock) CountRuns(n int) { c.Accounts.countRuns(c.Doing, n) }

// Allowed says how many of the wanted runs the campaign's limits leave. With none, it returns errDone.
func (c *Clock) Allowed(wanted int) (int, error) {
	if c.maxRuns > 0 {
		left := c.maxRuns - min(c.maxRuns, c.Accounts.SessionRuns())
		wanted = int(min(uint64(wanted), left))
	}
	if wanted == 0 || c.Cancelled() {
		return 0, ErrDone
	}
	return wanted, nil
}
