package prepare

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/prepare/audition"
	"spotfuzz/internal/prepare/formats"
	"spotfuzz/internal/prepare/host"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/calllist"
)

// adoptLibrary gives a library its driver. IsNamed is set if the user has just named it.
func adoptLibrary(w *workspace.Workspace, user *User, isNamed bool) error {
	const shown = 5
	standIns, err := host.AdoptDriver(w)
	if err != nil || w.Program.Library == "" {
		return err
	}
	if err := checkDelivery(w); err != nil {
		return usage.Wrap(err)
	}
	if more := len(standIns) - shown; more > 0 {
		standIns = append(standIns[:shown], fmt.Sprint(more, " more"))
	}
	if len(standIns) > 0 && isNamed {
		user.Note("the library expects a host program to have %s; such functions return 0, and such variables are 0", safetext.Terminal(strings.Join(standIns, ", ")))
	}
	return launch.CheckVaried(w.Program)
}

// findCalls is done in each session, since the campaign goes on from what it learns.
func (p *preflight) findCalls() (err error) {
	if p.Program.Library == "" || p.Program.Calls != "" {
		return nil
	}
	if p.samples, err = p.sampleData(); err != nil {
		return err
	}
	executor, err := p.Runner.Start(p.Config())
	if err != nil {
		return err
	}
	p.lists, err = p.seeding.FindCalls(executor, p.samples)
	p.Builds.libraries.choice = nil // it was made with no calls
	return errors.Join(err, executor.Close())
}

// sampleData is that of some of the user's seeds, or else of the generated files.
func (p *preflight) sampleData() (samples [][]byte, _ error) {
	for part := range slices.Chunk(p.userSeeds, len(p.userSeeds)/triedInputs+1) {
		stored, err := readSeed(part[0])
		if err != nil {
			return nil, err
		}
		if data := p.Delivery().Contents(p.Delivery().Parse(stored)); len(data) > 0 && !slices.ContainsFunc(samples, func(other []byte) bool { return bytes.Equal(other, data) }) {
			samples = append(samples, data)
		}
	}
	if len(samples) == 0 {
		for _, file := range formats.All() {
			samples = append(samples, file.Data)
		}
	}
	return samples, nil
}

// addLists makes a seed of each list that was found. The user's seeds have the best.
func (p *preflight) addLists() error {
	var seeds []audition.Seed
	for i, in := range p.lists {
		// Its data is no seed's if those crash.
		isGiven := slices.ContainsFunc(p.samples, func(sample []byte) bool { return bytes.Equal(sample, p.Delivery().Contents(in)) })
		if calllist.TextOf(in) != p.Program.BestCalls || len(p.userSeeds) == 0 || !isGiven {
			seeds = append(seeds, audition.Seed{Name: fmt.Sprint("calls-", i+1), Input: in})
		}
	}
	if len(p.lists) == 0 {
		return nil
	}
	return errors.Join(p.generated.write(p.Program, seeds), p.Prepare())
}
