package campaign

import (
	"context"
	"time"
)

// clock charges each moment and each run of one worker to an account, and tells it when to stop.
type clock struct {
	ctx      context.Context
	accounts *accounts
	maxRuns  uint64 // of the session; 0 for no limit

	doing           *account
	since, lastPaid time.Time
}

func newClock(ctx context.Context, as *accounts, maxRuns uint64) *clock {
	now := time.Now()
	return &clock{ctx: ctx, accounts: as, maxRuns: maxRuns, doing: as.scheduling, since: now, lastPaid: now}
}

// enter starts charging a, and returns the account that was charged until now.
func (c *clock) enter(a *account) *account {
	now, was := time.Now(), c.doing
	c.accounts.charge(was, now.Sub(c.since))
	c.doing, c.since = a, now
	return was
}

// payStages shares out the time that this worker has been charged since the last call.
func (c *clock) payStages() {
	c.accounts.pay(c.since.Sub(c.lastPaid))
	c.lastPaid = c.since
}

// balance is how much time the present stage has left.
func (c *clock) balance() time.Duration { return c.accounts.balance(c.doing) - time.Since(c.since) }

func (c *clock) inBudget() bool { return c.doing.budget == budget{} || c.balance() > 0 }

// hasTimeToSpare reports whether the present stage has saved enough for work that can wait.
func (c *clock) hasTimeToSpare() bool {
	return c.doing.budget == budget{} || c.balance() >= c.doing.budget.bank/2
}

// cancelled reports whether the campaign has been told to stop.
func (c *clock) cancelled() bool { return c.ctx.Err() != nil }

func (c *clock) countRuns(n int) { c.accounts.countRuns(c.doing, n) }

// allowed says how many of the wanted runs the campaign's limits leave. With none, it returns errDone.
func (c *clock) allowed(wanted int) (int, error) {
	if c.maxRuns > 0 {
		left := c.maxRuns - min(c.maxRuns, c.accounts.sessionRuns())
		wanted = int(min(uint64(wanted), left))
	}
	if wanted == 0 || c.cancelled() {
		return 0, errDone
	}
	return wanted, nil
}
