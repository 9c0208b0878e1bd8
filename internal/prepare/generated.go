package prepare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/audition"
	"spotfuzz/internal/prepare/formats"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
)

// auditionTime lets a program that takes 50 ms for a run try all formats, and a slower one the likeliest.
const auditionTime = 5 * time.Second

// generateSeeds gives a campaign that has no inputs the generated files that its program accepts.
// The checks that follow take them as they would the user's.
func (p *preflight) generateSeeds() error {
	d := p.Delivery()
	if len(p.inputs) == 0 && len(d.Samples) > 0 {
		return p.takeSamples(d.Samples)
	}
	// A delivery with a blank of its own, as a server's, knows that the input is not just any file.
	if len(p.inputs) > 0 || !p.seeding.Generate || !d.Blank.Equal(d.Form.Of([]byte(corpus.DefaultSeed))) {
		return nil
	}
	found := p.audition().Run()
	p.tellAccepted(found)
	if len(found.Accepted)+len(found.Faults) == 0 {
		return nil
	}
	if found.Ending != "" {
		p.Ending, p.Program.InputExt = found.Ending, found.Ending
	}
	// The blank stays, since the program may have a format of its own as well.
	seeds := slices.Concat(found.Accepted, []audition.Seed{{Name: d.BlankName, Input: d.Blank}}, found.Faults)
	return p.takeGenerated(seeds)
}

func (p *preflight) takeSamples(samples []delivery.Sample) error {
	var seeds []audition.Seed
	var names []string
	for _, s := range samples {
		seeds, names = append(seeds, audition.Seed{Name: s.Name, Input: s.Input}), append(names, s.Name)
	}
	p.Note("no seeds were given; starting from these %ss: %s", p.Delivery().Form.Kind, strings.Join(names, ", "))
	return p.takeGenerated(seeds)
}

func (p *preflight) takeGenerated(seeds []audition.Seed) error {
	if err := p.generated.write(p.Program, seeds); err != nil {
		return err
	}
	p.seeds, p.inputs = p.generated.Paths, p.generated.Paths
	p.Builds.Cover(p.inputs)
	p.Builds.libraries.choice = nil // it was made on the blank alone
	return p.Prepare()
}

func (p *preflight) audition() audition.Audition {
	a := audition.Audition{
		Config: p.Config(), Start: p.Runner.Start, Files: formats.All(), MaxLen: p.seeding.MaxLen, Time: p.intake.patience.cut(auditionTime),
		MayRename: p.Delivery().LacksEnding() && !p.hasAnyQueue(),
	}
	if manifest := p.Builds.manifest(); manifest != nil {
		for _, module := range manifest.Modules {
			a.Cells = append(a.Cells, abi.Span{Offset: module.FirstEdge, Size: module.Cells})
		}
	}
	var images [][]byte
	for _, path := range p.coveredFiles() {
		if image, err := os.ReadFile(path); err == nil {
			images = append(images, image)
		}
	}
	a.Mentions = audition.Mentions(a.Files, images...)
	return a
}

// hasAnyQueue reports whether a campaign of the workspace has inputs, which a new ending could make useless.
func (p *preflight) hasAnyQueue() bool {
	instances, err := p.Instances()
	return err != nil || slices.ContainsFunc(instances, func(in workspace.Instance) bool {
		queue, err := in.Entries(workspace.Queue)
		return err != nil || len(queue) > 0
	})
}

func (p *preflight) tellAccepted(found audition.Outcome) {
	var names []string
	for _, seed := range found.Accepted {
		names = append(names, seed.Name)
	}
	line := "starting from one space, since the program accepts none of the generated files"
	if len(names) > 0 {
		line = "starting from the generated files that the program accepts: " + strings.Join(names, ", ")
	}
	if found.Ending != "" && len(names)+len(found.Faults) > 0 {
		line += fmt.Sprintf("; it goes by the file's name, so -e %s is set", found.Ending)
	}
	if found.Untried > 0 {
		line += fmt.Sprintf("; there was no time to try %d more", found.Untried)
	}
	p.Note("no seeds were given; %s", line)
}

// write stores inputs as files, under their names.
func (in *InputFiles) write(program exec.Program, seeds []audition.Seed) (err error) {
	if in.scratch == nil {
		if in.scratch, err = launch.New(exec.Program{Path: program.Path}); err != nil {
			return err
		}
	}
	for _, seed := range seeds {
		path := filepath.Join(in.scratch.Scratch(), seed.Name)
		if err := os.WriteFile(path, delivery.For(program).Form.Bytes(seed.Input), 0o644); err != nil {
			return err
		}
		in.Paths = append(in.Paths, path)
	}
	return nil
}

// isMadeUp reports whether a stored input is the blank, or of generated files.
func isMadeUp(d delivery.Delivery, stored []byte) bool {
	in := d.Parse(stored)
	isSample := slices.ContainsFunc(d.Samples, func(s delivery.Sample) bool { return in.Equal(s.Input) })
	return isSample || in.Equal(d.Blank) || len(in.Parts) > 0 && formats.Has(in.Parts[len(in.Parts)-1].Data)
}
