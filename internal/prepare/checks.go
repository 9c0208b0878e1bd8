package prepare

import (
	"fmt"

	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/target"
)

// runsBuilds reports whether the executor is one that runs the rewritten program.
func (t *Target) runsBuilds() bool {
	return t.ExecutorName() == executors.Snapshot || t.ExecutorName() == executors.Fork
}

// PrepareChecks makes the checked build for a command that otherwise runs the
// original alone. Guard pages can serve without it, so a failure is only told.
func (t *Target) PrepareChecks() error {
	if !t.runsBuilds() {
		return nil
	}
	err := t.Prepare()
	if err != nil && t.Rewrite.Allocator == "" {
		t.Note("there is no checked build, so guard pages alone are used: %v", err)
		return nil
	}
	return err
}

// RestoreChecks rewrites a target that is missing or out of date, since some crashes
// show only on its checked build. It reports whether it has.
func (t *Target) RestoreChecks() bool {
	if t.Unchecked || !t.runsBuilds() {
		return false
	}
	quiet := *t
	quiet.Note = func(string, ...any) {}
	return quiet.isStale() && t.Prepare() == nil
}

// tellChecks refuses a --heap-check that could see nothing, and says if it sees less than usual.
func (t *Target) tellChecks() error {
	if !t.Program.HeapCheck {
		return nil
	}
	why := "the " + t.ExecutorName() + " executor runs it as it is"
	if manifest, err := target.Open(t.TargetDir()); err == nil && t.runsBuilds() {
		if manifest.Checked {
			return nil
		}
		why = manifest.Unchecked
	}
	if heapcheck.Applies(t.Program.Path) != nil {
		return fmt.Errorf("--heap-check cannot be used: %s takes no preloaded allocator, and has no checked build, since %s", t.Program.Path, why)
	}
	t.Note("the program has no checked build, since %s; --heap-check uses canaries and guard pages", why)
	return nil
}
