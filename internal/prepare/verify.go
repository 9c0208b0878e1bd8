package prepare

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/verify"
	"spotfuzz/internal/run/delivery"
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

// verifier compares the rewritten program with the original on the seeds, and mends it.
type verifier struct {
	*Builds
	original Original
	patience patience
	// inUse is set while other campaigns run the target, which must then stay as it is.
	inUse    bool
	culprits int
}

func (t *Target) verifier() *verifier {
	return &verifier{Builds: t.Builds, original: t.Original, patience: t.intake.patience}
}

// reachesFunction reports whether the rewritten program gets as far as --function. One that checks its code may not.
func (v *verifier) reachesFunction() bool {
	config := v.w.Config()
	e, err := executors.New(v.selected.Name(), config)
	if err != nil {
		return false
	}
	defer e.Close()
	_, err = e.Run(exec.Trace(delivery.For(config.Program).Parse(config.StartInput)))
	return err == nil
}

// verify falls back to another executor if a difference cannot be mended. The caller saves the workspace.
func (v *verifier) verify(seeds []string) error {
	if !v.selected.Can().Rewritten || v.w.Function != "" && v.reachesFunction() {
		return nil
	}
	lock, err := v.w.LockTarget()
	if err != nil {
		return err
	}
	defer lock.Close()
	v.inUse = v.usedByOthers()
	if len(seeds) == 0 {
		seeds = []string{""}
	}
	deadline := time.Now().Add(v.patience.cut(verifyTime))
	advance, finish := v.user.Progress("comparing the rewritten program with the original")
	defer finish()
	for i := 0; i < len(seeds); i++ {
		advance(i, len(seeds))
		if time.Now().After(deadline) {
			v.user.Note("the rewritten program agrees with the original on the first %d of %d seeds; the rest would take too long", i, len(seeds))
			break
		}
		mended, err := v.compare(seeds[i])
		if errors.As(err, new(unfaithful)) && v.selected.isAuto() {
			v.selected.fallBackForDifference(err)
			return nil
		}
		if err != nil {
			return err
		}
		if mended {
			i, deadline = -1, time.Now().Add(v.patience.cut(verifyTime))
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
	input, err := readSeed(seed)
	if err != nil {
		return false, err
	}
	config := v.w.Config()
	difference, err := verify.Compare(config, input)
	if err == nil && difference != "" { // in a long output that varies, one place may differ in every round by chance
		difference, err = verify.Compare(config, input)
	}
	if err != nil || difference == "" {
		return false, err
	}
	v.user.Note("on %s the rewritten program differs from the original: %s", cmp.Or(seed, "a single space"), difference)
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
	// Leaving alone a function that the program checks would hide just the code that it guards.
	if place := culprit.Range(); v.selected.mayEmulate() && v.original.codeRead(seed, place[:strings.LastIndexByte(place, '-')]) != "" {
		return false, unfaithful{fmt.Sprintf("since it reads the code of %v", culprit)}
	}
	v.user.Note("moving %v is the cause; it is left alone from now on, as by --skip %s", culprit, culprit.Range())
	v.culprits++
	v.skip(culprit.Range())
	_, err = v.rewrite(false)
	return true, err
}

// leaveOutLibrary mends a difference that comes from where a library's copy lies, and fails if that is not the cause.
func (v *verifier) leaveOutLibrary(config exec.Config, input []byte) error {
	library, err := verify.MisplacedLibrary(config, input, func(dir string, libraries, skip []string) error {
		_, err := v.rewriteWith(rewrite.Options{Dir: dir, Libs: libraries, Skip: skip})
		return err
	})
	if err != nil {
		return err
	}
	if library == "" {
		return unfaithful{"even with no function moved, so it probably reads its own file or layout"}
	}
	why := filepath.Base(library) + " does not work as a copy in another folder, so it probably finds other files by its own path, or reads its own file"
	if err := v.libraries.choose(); err != nil {
		return err
	}
	if v.libraries.choice.Named(library) || !v.libraries.giveUp(library, why) {
		return unfaithful{"since " + why}
	}
	v.culprits++
	_, err = v.rewrite(false)
	return err
}

func (v *verifier) rewriteSkipping(dir string, skip []string) error {
	manifest, err := target.Open(v.w.TargetDir())
	if err != nil {
		return err
	}
	_, err = v.rewriteWith(rewrite.Options{Dir: dir, Libs: rewrittenLibraries(manifest), Skip: slices.Concat(v.w.Rewrite.Skip, skip), Only: v.w.Rewrite.Only})
	return err
}
