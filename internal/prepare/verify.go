package prepare

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/verify"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target"
	"spotfuzz/rewrite"
)

const (
	// verifyTime keeps a large corpus from holding up the campaign.
	verifyTime = 10 * time.Second
	// maxCulprits is how many functions are left alone before the cause is taken
	// to be general. Finding each takes a rewrite for every halving of the program.
	maxCulprits = 3
)

// verifier checks the target against the seeds before a campaign, and mends it.
type verifier struct {
	t *Target
	// inUse is set while other campaigns run the target, which must then stay as it is.
	inUse    bool
	culprits int
}

// verify compares the rewritten program with the original on the seeds.
// The caller saves the workspace.
func (t *Target) verify(seeds []string) error {
	if name := t.ExecutorName(); name != executors.Fork && name != executors.Snapshot || t.Function != "" {
		return nil
	}
	lock, err := t.LockTarget()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	v := verifier{t: t, inUse: t.usedByOthers()}
	if len(seeds) == 0 {
		seeds = []string{""}
	}
	deadline := time.Now().Add(t.patience(verifyTime))
	advance, finish := t.Progress("comparing the rewritten program with the original")
	defer finish()
	for i := 0; i < len(seeds); i++ {
		advance(i, len(seeds))
		if time.Now().After(deadline) {
			t.Note("the rewritten program agrees with the original on the first %d of %d seeds; the rest would take too long", i, len(seeds))
			break
		}
		mended, err := v.compare(seeds[i])
		if errors.As(err, new(unfaithful)) && t.Executor == "" {
			t.Fallback, t.FallbackReason = t.untouchedExecutor(), err.Error()
			t.Note("using the %s executor, which runs the original: %v", t.Fallback, err)
			return nil
		}
		if err != nil {
			return err
		}
		if mended {
			i, deadline = -1, time.Now().Add(t.patience(verifyTime))
		}
	}
	return nil
}

// unfaithful is a difference from the original that could not be mended.
type unfaithful struct{ why string }

func (u unfaithful) Error() string {
	return "the rewritten program differs from the original, " + u.why +
		"; --executor qemu or ptrace runs the original, and --no-verify accepts the difference"
}

// compare reports whether it found a difference and left its function alone.
func (v *verifier) compare(seed string) (mended bool, err error) {
	input, err := ReadSeed(seed)
	if err != nil {
		return false, err
	}
	config := v.t.Config()
	difference, err := verify.Compare(config, input)
	if err == nil && difference != "" { // in a long output that varies, one place may differ in every round by chance
		difference, err = verify.Compare(config, input)
	}
	if err != nil || difference == "" {
		return false, err
	}
	v.t.Note("on %s the rewritten program differs from the original: %s", cmp.Or(seed, "a single space"), difference)
	switch {
	case v.inUse:
		return false, errors.New("other campaigns are running the rewritten program; stop them and try again, so that it can be mended")
	case v.culprits == maxCulprits:
		return false, unfaithful{fmt.Sprintf("even with %d functions left alone", maxCulprits)}
	}
	culprit, err := verify.Narrow(config, input, v.rewriteSkipping)
	if err != nil {
		return false, err
	}
	if culprit == nil {
		return true, v.leaveOutLibrary(config, input)
	}
	if v.t.checksItself(culprit.Range(), input) {
		return false, unfaithful{fmt.Sprintf("since it reads the code of %v", culprit)}
	}
	v.t.Note("moving %v is the cause; it is left alone from now on, as by --skip %s", culprit, culprit.Range())
	v.culprits++
	v.t.Rewrite.Skip = append(v.t.Rewrite.Skip, culprit.Range())
	_, err = v.t.rewrite(false)
	return true, err
}

// leaveOutLibrary mends a difference that comes from where a library's copy lies, and fails if that is not the cause.
func (v *verifier) leaveOutLibrary(config exec.Config, input []byte) error {
	t := v.t
	library, err := verify.MisplacedLibrary(config, input, func(dir string, libraries, skip []string) error {
		_, err := rewrite.Program(t.Program.Path, rewrite.Options{Dir: dir, Libs: libraries, LibraryPath: t.libraryPath(), Skip: skip})
		return err
	})
	if err != nil {
		return err
	}
	if library == "" {
		return unfaithful{"even with no function moved, so it probably reads its own file or layout"}
	}
	why := filepath.Base(library) + " does not work as a copy in another folder, so it probably finds other files by its own path, or reads its own file"
	choice, err := t.libraries()
	if err != nil {
		return err
	}
	if choice.Named(library) || !choice.GiveUp(library) {
		return unfaithful{"since " + why}
	}
	t.Note("%s; it runs uncovered", why)
	t.Rewrite.Unfit = choice.Unfit
	v.culprits++
	_, err = t.rewrite(false)
	return err
}

func (v *verifier) rewriteSkipping(dir string, skip []string) error {
	manifest, err := target.Open(v.t.TargetDir())
	if err != nil {
		return err
	}
	options := rewrite.Options{Dir: dir, LibraryPath: v.t.libraryPath(), Skip: slices.Concat(v.t.Rewrite.Skip, skip), Only: v.t.Rewrite.Only}
	options.Libs = rewrittenLibraries(manifest)
	_, err = rewrite.Program(v.t.Program.Path, options)
	return err
}
