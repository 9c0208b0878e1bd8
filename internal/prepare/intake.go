package prepare

import (
	"fmt"
	"slices"
	"time"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// intake finds how the program takes its input, and checks that it does.
type intake struct {
	w        *workspace.Workspace
	user     *User
	start    feed.Starter
	patience patience
	overdue  bool // the search for a socket has used up all our patience
}

// patience is how long the command is meant to run, or 0 for no limit.
type patience time.Duration

// cut shortens a wait before a campaign to the campaign's own length.
func (p patience) cut(wait time.Duration) time.Duration {
	const least = 3 * time.Second // a short -V must not fail a program that starts slowly on a busy machine
	if p == 0 {
		return wait
	}
	return min(wait, max(time.Duration(p), least))
}

// argsUnknown reports whether it is still open if the program reads stdin or a file argument.
func argsUnknown(w *workspace.Workspace) bool {
	d := delivery.For(w.Program)
	return !w.ArgsKnown && w.Function == "" && d.FixedPath == "" && d.Form.Kind != input.Request
}

func (in *intake) discoverArgs() error {
	p := &in.w.Program
	args, err := feed.Discover(in.w.Config(), in.start)
	if err != nil {
		return in.withCGIAdvice(err)
	}
	p.Args, in.w.ArgsKnown = args, true
	how := "from stdin"
	if len(p.Args) > 1 {
		how = "from a file argument"
	}
	in.user.Note("the program reads its input %s: %s", how, safetext.Shell(p.Args...))
	return nil
}

// checkNotStuck fails for a program that never gets to its input. Each later step would otherwise wait out its own limit.
func (in *intake) checkNotStuck() error {
	w, p := in.w, in.w.Program
	if delivery.For(p).Unread.Cause == "" || w.Function != "" || w.Exit != "" {
		return nil
	}
	limit := in.patience.cut(10*w.Config().Timeout + 10*time.Second) // what a fork server gets to start
	stuck := in.overdue || feed.Stuck(p, limit)
	if stuck && argsUnknown(w) {
		p.Args = append(slices.Clone(p.Args), "@@")
		stuck = feed.Stuck(p, limit)
	}
	if !stuck {
		return nil
	}
	return fmt.Errorf("`%s` neither ends nor reads its input within %v; check its arguments, and that it is not waiting for a terminal. "+
		"If it is that slow to start, raise -V and -t", safetext.Shell(w.Program.Args...), limit)
}

// checkReads fails for a program that ends without reading the seed at path.
func (in *intake) checkReads(path string) error {
	if in.w.Function != "" {
		return nil
	}
	seed, err := readSeed(path)
	if err != nil {
		return err
	}
	warning, err := feed.Check(in.w.Config(), in.start, seed)
	if warning != "" {
		in.user.Note("warning: %s", warning)
	}
	return in.withCGIAdvice(err)
}

// withCGIAdvice adds to the refusal of a program that does not read its input, if that is since it has had no request.
func (in *intake) withCGIAdvice(refusal error) error {
	if refusal == nil || !feed.ReadsBody(in.w.Config()) && !feed.ActsAsCGI(in.w.Config(), in.start) {
		return refusal
	}
	return fmt.Errorf("%w\nBut %s", refusal, feed.CGIAdvice)
}
