package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/prepare/verify"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/rewrite"
)

const (
	// verifyTime keeps a large corpus from holding up the campaign.
	verifyTime = 10 * time.Second
	// plugInSeeds is how many seeds get a dry run, which costs ten plain ones.
	plugInSeeds = 16
	// maxCulprits is how many functions are left alone before the cause is taken
	// to be general. Finding each takes a rewrite for every halving of the program.
	maxCulprits = 3
)

// verifier checks the target against the seeds before a campaign, and mends it.
type verifier struct {
	w *workspace.Workspace
	// inUse is set while other campaigns run the target, which must then stay as it is.
	inUse    bool
	culprits int
}

// verifyTarget adds the plug-ins that the seeds load, then compares the
// rewritten program with the original on them. The caller saves w.
func verifyTarget(w *workspace.Workspace, instance string, seeds []string) error {
	if name := executorName(w); name != executors.Fork && name != executors.Snapshot || w.Function != "" {
		return nil
	}
	lock, err := w.LockTarget()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	instances, err := w.Instances()
	if err != nil {
		return err
	}
	v := verifier{w: w, inUse: slices.ContainsFunc(instances, func(in workspace.Instance) bool {
		return in.Dir != w.Instance(instance).Dir && in.Running()
	})}
	if len(seeds) == 0 {
		seeds = []string{""}
	}
	if err := v.addPlugIns(seeds); err != nil {
		return err
	}
	deadline := time.Now().Add(verifyTime)
	for i := 0; i < len(seeds); i++ {
		if time.Now().After(deadline) {
			notef("the rewritten program agrees with the original on the first %d of %d seeds; the rest would take too long", i, len(seeds))
			break
		}
		mended, err := v.compare(seeds[i])
		if errors.As(err, new(unfaithful)) && w.Executor == "" {
			w.Fallback, w.FallbackReason = untouchedExecutor(w), err.Error()
			notef("using the %s executor, which runs the original: %v", w.Fallback, err)
			return nil
		}
		if err != nil {
			return err
		}
		if mended {
			i, deadline = -1, time.Now().Add(verifyTime)
		}
	}
	return nil
}

// readSeed takes "" for the seed of a campaign that was given none.
func readSeed(path string) ([]byte, error) {
	if path == "" {
		return []byte(corpus.DefaultSeed), nil
	}
	data, _, err := corpus.ReadInput(nil, path, exec.MaxInput)
	return data, err
}

// addPlugIns covers what `rewrite` could not know: it had no arguments or input.
func (v *verifier) addPlugIns(seeds []string) error {
	if v.inUse || v.w.Rewrite.NoLibs {
		return nil
	}
	options := libs.Options{Note: notef}
	for part := range slices.Chunk(seeds, (len(seeds)+plugInSeeds-1)/plugInSeeds) {
		input, err := readSeed(part[0])
		if err != nil {
			return err
		}
		options.Inputs = append(options.Inputs, input)
	}
	paths, err := libs.Find(v.w.Program, options)
	if err != nil {
		return err
	}
	manifest, err := target.Open(v.w.TargetDir())
	if err != nil {
		return err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return slices.ContainsFunc(manifest.Modules, func(m target.Module) bool { return m.Path == path })
	})
	if len(paths) == 0 {
		return nil
	}
	notef("the program also loads %q; rewriting it again", paths)
	v.w.Rewrite.Libs = append(v.w.Rewrite.Libs, paths...)
	_, err = rewriteTarget(v.w, false)
	return err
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
	if err != nil || difference == "" {
		return false, err
	}
	notef("on %s the rewritten program differs from the original: %s", cmp.Or(seed, "a single space"), difference)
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
		return false, unfaithful{"even with no function moved, so it probably reads its own file or layout"}
	}
	if checksItself(v.w, culprit.Range(), input) {
		return false, unfaithful{fmt.Sprintf("since it reads the code of %v", culprit)}
	}
	notef("moving %v is the cause; it is left alone from now on, as by --skip %s", culprit, culprit.Range())
	v.culprits++
	v.w.Rewrite.Skip = append(v.w.Rewrite.Skip, culprit.Range())
	_, err = rewriteTarget(v.w, false)
	return true, err
}

func (v *verifier) rewriteSkipping(dir string, skip []string) error {
	manifest, err := target.Open(v.w.TargetDir())
	if err != nil {
		return err
	}
	options := rewrite.Options{Dir: dir, LibraryPath: libraryPath(v.w), Skip: slices.Concat(v.w.Rewrite.Skip, skip), Only: v.w.Rewrite.Only}
	for _, m := range manifest.Modules[1:] {
		options.Libs = append(options.Libs, m.Path)
	}
	_, err = rewrite.Program(v.w.Program.Path, options)
	return err
}
