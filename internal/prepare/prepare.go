// Package prepare decides how a workspace's program is made ready and run: what
// is rewritten and when, how it takes its input, and under which executor.
package prepare

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/messages"
)

// Target is a workspace's program, on its way to being run.
type Target struct {
	*workspace.Workspace
	User
	// Inputs are the files that the command will run. They show which libraries matter.
	Inputs []string
	// Unchecked is set by --heap-check=false: the checked build is not used at all.
	Unchecked bool

	instance  string // the campaign's, if this is for one
	outdated  bool   // the choices have changed since the target was made
	choice    *libs.Choice
	split     messages.Split
	timeLimit time.Duration // as in Request
	overdue   bool          // the program has already been seen to use that up
}

// User is how the person who typed the command is kept informed.
type User struct {
	Note func(format string, args ...any)
	// Progress shows a long piece of work.
	Progress func(title string) (advance func(done, total int), finish func())
}

// ExecutorName is the executor that the workspace's program runs under.
func (t *Target) ExecutorName() string {
	return cmp.Or(t.Executor, t.Fallback, executors.Fastest)
}

// Prepare makes the workspace's program ready for its executor: rewritten
// if it is new or has changed, and with its way of taking input known.
func (t *Target) Prepare() error {
	lock, err := t.LockTarget()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := t.KeepWorld(); err != nil {
		return err
	}
	sum, err := hashFile(t.Program.Path)
	if err != nil {
		return fmt.Errorf("cannot read the program: %w; if it has moved, name it again after --", err)
	}
	changed := t.SHA256 != sum
	if changed && t.SHA256 != "" {
		t.Fallback, t.FallbackReason = "", ""
	}
	t.SHA256 = sum
	due, err := t.rewriteIsDue()
	if err != nil {
		return err
	}
	if due {
		if err := t.rewriteOrFallBack(); err != nil {
			return err
		}
		changed = true
	}
	if t.Executor == "" && t.Fallback != "" {
		t.Note("using the %s executor: %s", t.Fallback, t.FallbackReason)
	}
	if err := t.checkEmulator(); err != nil {
		return err
	}
	if t.mustDiscoverArgs() {
		if t.Program.Args, err = feed.Discover(t.Config(), t.starter()); err != nil {
			return err
		}
		t.ArgsKnown, changed = true, true
		how := "from stdin"
		if len(t.Program.Args) > 1 {
			how = "from a file argument"
		}
		t.Note("the program reads its input %s: %s", how, safetext.Shell(t.Program.Args...))
	}
	if !changed {
		return nil
	}
	return t.Save()
}

func (t *Target) mustDiscoverArgs() bool {
	return !t.ArgsKnown && t.Function == "" && t.Program.InputPath == ""
}

// Start rewrites the program if that is still to do, and starts it.
func (t *Target) Start() (exec.OldExecutor, error) {
	if err := t.Prepare(); err != nil {
		return nil, err
	}
	return t.starter()(t.Config())
}

func (t *Target) starter() feed.Starter {
	return func(config exec.Config) (exec.OldExecutor, error) {
		return executors.StartOld(t.ExecutorName(), config)
	}
}

// ForCampaign is Prepare, followed by the checks that need seeds. Unless compare is
// set, the rewritten program is trusted. The caller saves the workspace.
func (t *Target) ForCampaign(instance string, seeds []string, compare bool) (err error) {
	if (t.Entry != "" || t.Function != "") && (t.StartInput == nil || len(seeds) > 0) {
		if t.StartInput, err = ReadSeed(cmp.Or(seeds...)); err != nil {
			return err
		}
	}
	t.instance, t.Inputs = instance, seeds
	if len(seeds) == 0 {
		queue, err := t.Instance(instance).Entries(workspace.Queue)
		if err != nil {
			return err
		}
		for _, entry := range queue {
			t.Inputs = append(t.Inputs, entry.Path)
		}
	}
	expect := func() error { return t.expectFaults(seeds) }
	steps := []func() error{t.checkNotStuck, t.Prepare, t.followFunction, expect}
	if t.mustDiscoverArgs() { // that takes runs, which such a fault would cut short
		steps = slices.Insert(steps, 1, expect)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	t.tellExpected()
	if err := t.survey(seeds); err != nil {
		return err
	}
	if compare {
		if err := t.verify(seeds); err != nil {
			return err
		}
	}
	if err := t.checkFed(); err != nil {
		return err
	}
	t.tellCoverage()
	if err := t.tellUnseenWork(); err != nil {
		return err
	}
	return t.tellChecks()
}

// ReadSeed takes "" for the seed of a campaign that was given none.
func ReadSeed(path string) ([]byte, error) {
	if path == "" {
		return []byte(corpus.DefaultSeed), nil
	}
	data, _, err := corpus.ReadInput(nil, path, exec.MaxInput)
	return data, err
}
