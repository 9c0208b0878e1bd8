package prepare

import (
	"fmt"
	"slices"
	"time"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/feed"
)

// leastPatience keeps a short -V from failing a program that is slow to start on a busy machine.
const leastPatience = 3 * time.Second

// patience shortens a wait before a campaign to the campaign's own length.
func (t *Target) patience(wait time.Duration) time.Duration {
	if t.timeLimit == 0 {
		return wait
	}
	return min(wait, max(t.timeLimit, leastPatience))
}

// checkNotStuck fails for a program that never gets to its input. Every later step
// would wait out its own limit on that, one after another.
func (t *Target) checkNotStuck() error {
	p := t.Program
	if p.Socket != "" || p.InputArg || t.Function != "" || t.Exit != "" {
		return nil
	}
	limit := t.patience(10*t.Config().Timeout + 10*time.Second) // what a fork server gets to start
	stuck := t.overdue || feed.Stuck(p, limit)
	if stuck && t.mustDiscoverArgs() {
		p.Args = append(slices.Clone(p.Args), "@@")
		stuck = feed.Stuck(p, limit)
	}
	if !stuck {
		return nil
	}
	return fmt.Errorf("`%s` neither ends nor reads its input within %v; check its arguments, and that it is not waiting for a terminal. "+
		"If it is that slow to start, raise -V and -t", safetext.Shell(t.Program.Args...), limit)
}
