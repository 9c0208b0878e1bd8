package stages

import (
	"slices"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/breakout"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/trust"
)

// Injection is what the stage of that name needs to know of the program.
type Injection struct {
	// Command starts it. That matters if it is a shell or a script.
	Command exec.Command
	// Unsafe, if set, says what the sandbox lacks for an input that runs commands and writes anywhere.
	Unsafe string
}

// injectStage looks for command injection and path traversal. One run of a queue entry lists its commands and paths. An entry that
// reaches a new one gets its attempts at once. Others may have passed other checks on the way, and get theirs in spare time.
type injectStage struct {
	Injection
	clock  *ledger.Clock
	judge  *trust.Judge
	reader *reader
	learn  *learnStage

	seen int // of the queue
	// paths and commands have the Before of the places that have been tried.
	paths, commands []string
	// meant has that of the commands that are the input's by design, and takesScripts is set if a seed of the user's is a script.
	meant        map[string]bool
	takesScripts bool
	// The work for spare time: entries to list, and those to try whose paths or commands are not new.
	unlisted, forPaths, forCommands spareWork
	saidOff                         bool
}

const (
	// The user's seeds are listed at once, and so are the first promptEntries, and all once a shell has run. Listing
	// each as it comes would take 3% of readelf's first seconds.
	promptEntries = 128
	// Spare work gets one part in so many of the campaign's time. Any server of files has paths, and must not be slower for them.
	listingEvery, pathsEvery, commandsEvery = 400, 400, 25
	// spareCredit lets a small program have all its entries tried as they come.
	spareCredit = 20 * ms
	// mostKnown bounds the places that count as new, where mutation changes the start of a command.
	mostKnown = 64
)

type spareWork struct {
	every time.Duration
	seeds []*finds.Seed
	spent time.Duration
}

// next is the oldest with a new edge, or else the newest. It is nil if there is none, or no time.
func (w *spareWork) next(clock *ledger.Clock) *finds.Seed {
	if age, _ := clock.Accounts.Age(); len(w.seeds) == 0 || w.spent >= spareCredit+age/w.every || !clock.InBudget() {
		return nil
	}
	at := slices.IndexFunc(w.seeds, func(s *finds.Seed) bool { return s.Pioneer })
	if at < 0 {
		return pop(&w.seeds)
	}
	seed := w.seeds[at]
	w.seeds = slices.Delete(w.seeds, at, at+1)
	return seed
}

// newInjectStage is for the first worker alone, which sees every worker's seeds.
func newInjectStage(p *Pipeline) stage {
	s := &injectStage{
		Injection: p.Injection, clock: p.clock, judge: p.judge, reader: p.reader, learn: p.newLearner(), meant: map[string]bool{},
		unlisted: spareWork{every: listingEvery}, forPaths: spareWork{every: pathsEvery}, forCommands: spareWork{every: commandsEvery},
	}
	return when(p.judge.Program.Abilities.Simulated && p.Lessons.Worker == 0, s.run)
}

func (s *injectStage) run(*turn) (err error) {
	for seeds := s.reader.queue.List(); s.seen < len(seeds) && err == nil && !s.saidOff && s.clock.InBudget(); s.seen++ {
		if seed := seeds[s.seen]; seed.Parent == nil || s.seen < promptEntries || len(s.commands) > 0 {
			_, err = s.visit(seed)
		} else {
			s.unlisted.seeds = append(s.unlisted.seeds, seed)
		}
	}
	for _, work := range []*spareWork{&s.unlisted, &s.forCommands, &s.forPaths} {
		for err == nil && !s.saidOff {
			seed, took := work.next(s.clock), time.Duration(0)
			if seed == nil {
				break
			} else if work == &s.unlisted {
				took, err = s.visit(seed)
			} else {
				took, err = s.revisit(seed, work == &s.forPaths)
			}
			work.spent += took
		}
	}
	return unlessCutShort(err)
}

// visit lists an entry, and tries its new places. It returns the time that the listing took.
func (s *injectStage) visit(seed *finds.Seed) (time.Duration, error) {
	began := time.Now()
	e, err := s.list(seed)
	took := time.Since(began)
	if len(e.places) == 0 {
		return took, err
	}
	if s.Unsafe != "" {
		s.saidOff = true
		s.judge.Notef("command injection and path traversal are not looked for, since that needs a complete sandbox, and %s", s.Unsafe)
		return took, nil
	}
	waits := map[*spareWork]bool{}
	e.places = slices.DeleteFunc(e.places, func(p breakout.Place) bool {
		_, work := s.listsFor(p)
		isOld := !e.IsUsers && !s.isNew(p)
		waits[work] = waits[work] || isOld || p.IsGuess && !p.IsPath // a guess gets only the likeliest payloads now
		return isOld
	})
	for work, waiting := range waits {
		if waiting {
			work.seeds = append(work.seeds, seed)
		}
	}
	for _, p := range e.places {
		if known, _ := s.listsFor(p); s.isNew(p) && (!p.IsPath || !p.IsGuess) {
			*known = append(*known, p.Before)
		}
	}
	lost, err := s.try(e, true)
	if lost && e.IsUsers && err == nil {
		err = s.study(e)
	}
	return took, err
}

func (s *injectStage) listsFor(p breakout.Place) (known *[]string, _ *spareWork) {
	if p.IsPath {
		return &s.paths, &s.forPaths
	}
	return &s.commands, &s.forCommands
}

// isNew is false for what merely goes on from a known one too, since mutation makes endless folders and arguments.
func (s *injectStage) isNew(p breakout.Place) bool {
	known, _ := s.listsFor(p)
	return len(*known) < mostKnown && !slices.ContainsFunc(*known, func(before string) bool {
		return before == p.Before || before != "" && !p.IsGuess && strings.HasPrefix(p.Before, before)
	})
}

func (s *injectStage) revisit(seed *finds.Seed, forPaths bool) (time.Duration, error) {
	began := time.Now()
	e, err := s.list(seed)
	if e.places = slices.DeleteFunc(e.places, func(p breakout.Place) bool { return p.IsPath != forPaths }); err == nil {
		_, err = s.try(e, false)
	}
	return time.Since(began), err
}

// try makes the attempts at an entry's places. It reports whether there are spans in commands or paths, and no change to any has arrived.
func (s *injectStage) try(e listed, quickGuesses bool) (lost bool, _ error) {
	var reached []breakout.Place
	for _, p := range e.places {
		isCommands := func(q breakout.Place) bool { return !q.IsPath && q.Meets(p) }
		if !p.IsPath && (s.takesScripts || p.IsGuess && (s.meant[p.Before] || slices.ContainsFunc(reached, isCommands))) {
			continue
		}
		outcome, in, err := e.Try(p, quickGuesses && p.IsGuess)
		if outcome == breakout.BrokeOut && err == nil {
			err = s.judge.ConfirmBreakout(in, finds.Origin{Op: "inject", Parent: e.opened.seed})
		}
		if err != nil {
			return false, err
		}
		if outcome == breakout.BrokeOut && p.IsGuess && !p.IsPath { // the rest are guesses too, and mostly lead to the same shell
			break
		}
		if outcome == breakout.Meant && !p.IsPath {
			s.meant[p.Before], s.takesScripts = true, e.IsUsers && !e.Form.IsRemote()
		}
		if lost = lost || outcome == breakout.Lost && !p.IsGuess; outcome != breakout.Lost && !p.IsGuess {
			reached = append(reached, p)
		}
	}
	return lost && len(reached) == 0, nil
}
