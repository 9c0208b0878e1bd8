package job

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/campaign/calls"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/prepare/signatures"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/calllist/csource"
	"spotfuzz/internal/target/input"
)

const (
	// discoveryTime is for a library with some hundred functions. Most take a fraction of it.
	discoveryTime = 10 * time.Second
	// secondTry is how many times as long it may take after finding nothing in time, as with a slow executor or a busy machine.
	secondTry = 6
)

// findCalls discovers how a library is called, says so, and tells the session. It returns the best lists, each with its data.
func (s *session) findCalls(executor exec.Executor, samples [][]byte) (best []input.Input, _ error) {
	t := s.target
	described, recorded, err := t.API(samples[0])
	if err != nil {
		return nil, err
	}
	library, form := calls.NewLibrary(described), t.Delivery().Form
	linked, err := csource.Describe(t.Program.Library, t.Program.Path)
	if err != nil {
		return nil, err
	}
	library.HostFunctions, library.HostVariables = linked.HostFunctions, linked.HostVariables
	lab := calls.Lab{Run: executor.Run, Can: executors.For(t.Selected.Name(), t.Config()), Form: form}
	limit := discoveryTime
	if lab.Can.Emulated || !lab.Can.Snapshots {
		limit *= 3
	}
	if err = library.DiscoverDespiteCrashes(lab, recorded, samples, limit); errors.Is(err, calls.ErrNoTime) {
		err = library.DiscoverDespiteCrashes(lab, recorded, samples, secondTry*limit)
	}
	if err != nil {
		return nil, explainDiscovery(t, len(described.Functions), err)
	}
	lines := func(list calllist.List) string {
		return strings.Join(signatures.WithNames(list.WithoutIdleTests(), described).Lines(symbols.Readable), "\n    ")
	}
	if len(recorded) > 0 && library.Lists[0].List.String() != recorded.String() {
		t.Note("--client: these calls are left out, since they ignore the data or crash for much of it; --call takes them when corrected:\n    %s", lines(recorded))
	}
	var text strings.Builder
	for i, found := range library.Lists {
		fmt.Fprintf(&text, "\n    // %d\n    %s", i+1, lines(found.List))
		best = append(best, found.List.Input(form.Of(found.Data).Parts[0]))
	}
	t.Note("found these ways to call %s; --call 'CALLS' takes one, as it is or corrected:%s", safetext.Terminal(t.Program.Args[0]), text.String())
	if t.Program.BestCalls == "" { // it stays, since the queue's plain files are for it
		t.Program.BestCalls = library.Lists[0].List.String()
	}
	library.Default, s.config.Library = t.Program.BestCalls, library
	return best, nil
}

func explainDiscovery(t *prepare.Target, functions int, err error) error {
	name, next := t.Program.Args[0], "give its header with --header, or a program that uses it with --client, or state the calls with --call"
	switch {
	case errors.Is(err, calls.ErrNoRun):
		return fmt.Errorf("%s cannot be called: %w; raise -m if it is given, or see whether the library ends the program when it is loaded", name, err)
	case errors.Is(err, calls.ErrNoTime):
		return fmt.Errorf("the %s executor was too slow to try the %d functions that %s exports; use a faster one, or %s", t.Selected.Name(), functions, name, next)
	case !errors.Is(err, calls.ErrNoTaker):
		return err
	case functions == 0:
		return fmt.Errorf("%s exports no function; fuzz a program that loads it, or give --function the address of one that takes (data, size)", name)
	case len(t.Headers) > 0 || t.Client != "":
		next = "it may need calls that were not guessed; state them with --call"
	}
	return fmt.Errorf("of the %d functions that %s exports, none was seen to look at the data that it was given. If one should, %s, "+
		"as in --call 'h = open(); parse(h, data, size)'", functions, name, next)
}

// listMisuses returns those of all campaigns, if they are wanted.
func listMisuses(t *prepare.Target, wanted bool) (all []workspace.Misuse) {
	if campaigns, err := t.Instances(); wanted && err == nil {
		for _, in := range campaigns {
			all = append(all, in.Misuses()...)
		}
	}
	return all
}
