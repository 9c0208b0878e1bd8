package prepare

import (
	"fmt"

	"spotfuzz/internal/run/heapcheck"
)

// PrepareChecks makes the checked build for a command that otherwise runs the
// original alone. Guard pages can serve without it, so a failure is only a note.
func (t *Target) PrepareChecks() error {
	if !t.Selected.Can().Checks {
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
	if can := t.Selected.Can(); t.Unchecked || !can.Checks || !can.Rewritten {
		return false
	}
	stale, _ := t.Builds.isStale()
	return stale && t.Prepare() == nil
}

// checkHeapCheck refuses a --heap-check that could see nothing, and says if it sees less than usual.
func (p *preflight) checkHeapCheck() error {
	can := p.Selected.Can()
	if !p.Program.HeapCheck || can.Checks && !can.Rewritten {
		return nil
	}
	why := "the " + p.Selected.Name() + " executor runs it as it is"
	if manifest := p.Builds.manifest(); manifest != nil && can.Checks {
		if manifest.Checked {
			return nil
		}
		why = manifest.Unchecked
	}
	if heapcheck.Applies(p.Program.Path) != nil {
		return fmt.Errorf("--heap-check cannot be used: %s takes no preloaded allocator, and has no checked build, since %s", p.Program.Path, why)
	}
	p.Note("the program has no checked build, since %s; --heap-check uses canaries and guard pages", why)
	return nil
}
