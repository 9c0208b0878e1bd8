package prepare

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/prepare/beside"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/input"
)

// Seeding is what a campaign is to start from.
type Seeding struct {
	Files []string // those of -i
	// Generate allows generated files in their place, of up to MaxLen bytes, if the queue is empty too.
	Generate bool
	MaxLen   int
	// FindCalls returns a library's best lists, each with the one of the samples that suits it. It sets the program's BestCalls.
	FindCalls func(_ exec.Executor, samples [][]byte) ([]input.Input, error)
}

// ForCampaign is Prepare, with the checks that need seeds. Unless compare is set, the rewritten program is
// trusted. The caller saves the workspace, and removes the seeds that were generated, also after an error.
func (t *Target) ForCampaign(instance string, seeding Seeding, compare bool) (generated *InputFiles, _ error) {
	t.Builds.instance = instance
	p := &preflight{Target: t, seeding: seeding, seeds: seeding.Files, compare: compare}
	for _, step := range []func() error{
		p.readStartInput,
		p.listInputs,
		t.intake.checkNotStuck,
		p.expectFaultsEarly,
		p.watchFiles,
		p.addHandshakes,
		t.Prepare,
		p.followFunction,
		p.findCalls,
		p.generateSeeds,
		p.addLists,
		p.expectFaults,
		p.surveyOriginal,
		p.compareWithOriginal,
		p.checkReadsInput,
		p.hintAtCGI,
		p.tellCoverage,
		p.warnOfUnseenWork,
		p.suggestFiles,
		p.checkHeapCheck,
	} {
		if err := step(); err != nil {
			return &p.generated, err
		}
	}
	return &p.generated, nil
}

// preflight is what the steps before a campaign share.
type preflight struct {
	*Target
	compare   bool
	seeding   Seeding
	generated InputFiles
	seeds     []string          // the files of -i, or the generated ones
	inputs    []string          // the seeds or, if there are none, the queue
	userSeeds []string          // the files of -i or, if there are none, those of earlier sessions
	lists     []input.Input     // those that were found for a library
	samples   [][]byte          // the data that they were sought with
	watched   beside.Completion // the first input, and what its run did with files
}

// readStartInput stores an input with which the program reaches --entry or --function.
func (p *preflight) readStartInput() (err error) {
	if (p.Entry != "" || p.Function != "") && (p.StartInput == nil || len(p.seeds) > 0) {
		p.StartInput, err = readSeed(cmp.Or(p.seeds...))
	}
	return err
}

func (p *preflight) listInputs() error {
	p.inputs, p.userSeeds = p.seeds, p.seeds
	if len(p.seeds) == 0 {
		queue, err := p.Instance(p.Builds.instance).Entries(workspace.Queue)
		if err != nil {
			return err
		}
		p.inputs, p.userSeeds = nil, nil
		for _, entry := range queue {
			if p.inputs = append(p.inputs, entry.Path); entry.Orig != "" {
				p.userSeeds = append(p.userSeeds, entry.Path)
			}
		}
	}
	p.Builds.Cover(p.inputs)
	return nil
}

// expectFaultsEarly is for the runs that find the program's arguments, which an expected fault would cut short.
func (p *preflight) expectFaultsEarly() error {
	if argsUnknown(p.Workspace) {
		p.Original.expectFaults(p.userSeeds)
	}
	return nil
}

// followFunction chooses the libraries again once a first rewrite has shown where
// --function is, and rewrites again if its calls lead to more.
func (p *preflight) followFunction() error {
	if !p.Builds.libraries.dropIfPremature() {
		return nil
	}
	return p.Prepare()
}

func (p *preflight) expectFaults() error {
	p.Original.expectFaults(p.userSeeds)
	p.Original.tellExpected()
	return nil
}

// surveyOriginal says what the sandbox refuses the program on the first seed, and sends one that unpacks itself to QEMU.
func (p *preflight) surveyOriginal() error {
	// A larger program that makes code, such as a script engine, has its own logic in its file all the same.
	const largestStub = 2 << 20
	input, err := readSeed(cmp.Or(p.seeds...))
	if err != nil {
		return err
	}
	survey, err := p.Original.Watch(input)
	if err != nil {
		return nil // where ptrace is forbidden, fuzzing still works
	}
	if survey.Unlike && len(p.seeds) <= 1 {
		return errors.New("QEMU cannot run the program on its seed, as the warning above says")
	}
	info, err := os.Stat(p.Program.Path)
	if err != nil || !survey.MakesCode || p.Function != "" || info.Size() > largestStub {
		return err
	}
	return p.Selected.fallBackForMadeCode()
}

func (p *preflight) compareWithOriginal() error {
	if !p.compare {
		return nil
	}
	return p.verifier().verify(p.seeds)
}

func (p *preflight) checkReadsInput() error { return p.intake.checkReads(cmp.Or(p.inputs...)) }

func (p *preflight) hintAtCGI() error {
	if feed.MentionsCGI(p.coveredFiles()...) && feed.ActsAsCGI(p.Config(), p.Runner.Start) {
		p.Note("%s", feed.CGIAdvice)
	}
	return nil
}

// coveredFiles are the program and the libraries that are rewritten with it.
func (p *preflight) coveredFiles() []string {
	if manifest := p.Builds.manifest(); manifest != nil {
		return append([]string{p.Program.Path}, rewrittenLibraries(manifest)...)
	}
	return []string{p.Program.Path}
}

func (p *preflight) tellCoverage() error {
	p.Builds.libraries.tellCoverage(p.Builds.manifest())
	return nil
}

// fewEdges is what it takes to tell success from failure, and little more.
const fewEdges = 4

// warnOfUnseenWork warns if code that has no probes does the work on an input.
func (p *preflight) warnOfUnseenWork() error {
	manifest := p.Builds.manifest()
	if p.Function != "" || manifest == nil {
		return nil
	}
	inputs, err := sampleInputs(p.Workspace, p.inputs)
	if err != nil {
		return err
	}
	outset, _ := evidence.Watch(p.Program, inputs[0]) // where ptrace is forbidden, fuzzing still works
	if outset.Generated {
		p.Note("warning: the input is read by code that the program generates as it runs, as on a JVM. That code has no probes, so the edges " +
			"are those of the runtime, and do not show how far an input gets. Crashes in native code are still found; for the rest, use a fuzzer for that language")
		return nil
	}
	helpers := slices.DeleteFunc(outset.Helpers, func(path string) bool {
		return slices.ContainsFunc(manifest.Modules, func(m target.Module) bool { return paths.Same(m.Path, path) })
	})
	libraries := libs.WithoutRuntimes(slices.Clone(p.Uncovered))
	if len(libraries)+len(helpers) == 0 || p.Delivery().Form.List { // the probes are not lists
		return nil
	}
	varying, err := feed.VaryingEdges(p.Config(), p.Runner.Start, inputs)
	if err != nil || varying > fewEdges {
		return nil // the campaign says if the program cannot run
	}
	where, fix := strings.Join(libraries, ", "), "--lib NAME covers a library"
	if len(helpers) > 0 {
		where, fix = filepath.Base(helpers[len(helpers)-1])+", which it executes", "name that program after -- to cover it"
	}
	p.Note("warning: the input hardly changes the edges, so the work is probably done in code that has no probes: %s; %s", where, fix)
	return nil
}
