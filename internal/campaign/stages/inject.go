package stages

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/breakout"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// Injection is what the stage of that name needs to know of the program.
type Injection struct {
	// Command starts it. That matters if it is a shell or a script.
	Command exec.Command
	// Unsafe, if set, says what the sandbox lacks for an input that runs commands and writes anywhere.
	Unsafe string
}

// injectStage looks for command injection and path traversal. Each queue entry gets one run, which lists its commands and
// paths. One that reaches a new one gets its attempts at once. Others may have passed other checks on the way, and get theirs in spare time.
type injectStage struct {
	Injection
	clock  *ledger.Clock
	judge  *trust.Judge
	reader *reader
	learn  *learnStage

	seen int // of the queue
	// known has the Before of the places that have been tried, for paths and for commands.
	known map[bool][]string
	// meant has that of the commands that are the input's by design, and takesScripts is set if a seed of the user's is a script.
	meant        map[string]bool
	takesScripts bool
	// forPaths and forCommands are the work for spare time.
	forPaths, forCommands spareWork
	saidOff               bool
}

type spareWork struct {
	// every is how many times the time that it gets the campaign has.
	every time.Duration
	seeds []*finds.Seed
	spent time.Duration
}

const (
	// Any server of files has paths, and must not be slower for them. A program that starts shells is seldom so careful.
	pathsEvery, commandsEvery = 250, 25
	// spareCredit lets a small program have all its entries tried as they come.
	spareCredit = 30 * ms
	// mostKnown bounds the entries that count as new, where mutation changes the start of a command.
	mostKnown = 64
)

// newInjectStage is for the first worker alone, which sees every worker's seeds.
func newInjectStage(p *Pipeline) stage {
	s := &injectStage{
		Injection: p.Injection, clock: p.clock, judge: p.judge, reader: p.reader, learn: p.newLearner(), known: map[bool][]string{}, meant: map[string]bool{},
		forPaths: spareWork{every: pathsEvery}, forCommands: spareWork{every: commandsEvery},
	}
	return when(p.judge.Program.Abilities.Simulated && p.Lessons.Worker == 0, s.run)
}

func (s *injectStage) run(*turn) (err error) {
	for seeds := s.reader.queue.List(); s.seen < len(seeds) && err == nil && !s.saidOff && s.clock.InBudget(); s.seen++ {
		err = s.visit(seeds[s.seen])
	}
	age, _ := s.clock.Accounts.Age()
	for _, work := range []*spareWork{&s.forCommands, &s.forPaths} {
		for len(work.seeds) > 0 && err == nil && s.clock.InBudget() && work.spent < spareCredit+age/work.every {
			began := time.Now()
			err = s.revisit(work.next(), work == &s.forPaths)
			work.spent += time.Since(began)
		}
	}
	return unlessCutShort(err)
}

// next is the oldest with a new edge, or else the newest.
func (w *spareWork) next() *finds.Seed {
	at := slices.IndexFunc(w.seeds, func(s *finds.Seed) bool { return s.Pioneer })
	if at < 0 {
		return pop(&w.seeds)
	}
	seed := w.seeds[at]
	w.seeds = slices.Delete(w.seeds, at, at+1)
	return seed
}

func (s *injectStage) visit(seed *finds.Seed) error {
	opened, used, err := s.list(seed)
	if opened == nil {
		return err
	}
	subject, places := s.survey(opened, used)
	if len(places) == 0 {
		return nil
	}
	if s.Unsafe != "" {
		s.saidOff = true
		s.judge.Notef("command injection and path traversal are not looked for, since that needs a complete sandbox, and %s", s.Unsafe)
		return nil
	}
	var now, later []breakout.Place
	for _, p := range places {
		isNew := subject.IsUsers || s.isNew(p)
		if isNew {
			now = append(now, p)
		}
		if !isNew || p.IsGuess {
			later = append(later, p)
		}
	}
	for _, p := range now {
		if s.isNew(p) {
			s.known[p.IsPath] = append(s.known[p.IsPath], p.Before)
		}
	}
	if slices.ContainsFunc(later, func(p breakout.Place) bool { return p.IsPath }) {
		s.forPaths.seeds = append(s.forPaths.seeds, seed)
	}
	if slices.ContainsFunc(later, func(p breakout.Place) bool { return !p.IsPath }) {
		s.forCommands.seeds = append(s.forCommands.seeds, seed)
	}
	lost, err := s.try(subject, seed, now, true)
	if lost && subject.IsUsers && err == nil && s.reader.queue.Form.Size(opened.in) <= maxRestudied {
		return s.study(opened, used)
	}
	return err
}

// isNew is false for a folder below a known one too, which mutation names endlessly.
func (s *injectStage) isNew(p breakout.Place) bool {
	return len(s.known[p.IsPath]) < mostKnown && !slices.ContainsFunc(s.known[p.IsPath], func(known string) bool {
		return known == p.Before || p.IsPath && strings.HasPrefix(p.Before, known)
	})
}

func (s *injectStage) revisit(seed *finds.Seed, forPaths bool) error {
	opened, used, err := s.list(seed)
	if opened == nil {
		return err
	}
	subject, places := s.survey(opened, used)
	_, err = s.try(subject, seed, slices.DeleteFunc(places, func(p breakout.Place) bool { return p.IsPath != forPaths }), false)
	return err
}

// try makes the attempts at some places. It reports whether there are spans in commands or paths, and no change to any has arrived.
func (s *injectStage) try(subject *breakout.Subject, seed *finds.Seed, places []breakout.Place, quickGuesses bool) (lost bool, _ error) {
	var reached []breakout.Place
	for _, p := range places {
		isCommands := func(q breakout.Place) bool { return !q.IsPath && q.Meets(p) }
		if !p.IsPath && (s.takesScripts || p.IsGuess && (s.meant[p.Before] || slices.ContainsFunc(reached, isCommands))) {
			continue
		}
		outcome, in, err := subject.Try(p, quickGuesses && p.IsGuess)
		if outcome == breakout.BrokeOut && err == nil {
			err = s.judge.ConfirmBreakout(in, finds.Origin{Op: "inject", Parent: seed})
		}
		if err != nil {
			return false, err
		}
		if outcome == breakout.BrokeOut && p.IsGuess { // the rest are guesses too, and mostly lead to the same shell
			break
		}
		if outcome == breakout.Meant && !p.IsPath {
			s.meant[p.Before], s.takesScripts = true, subject.IsUsers && !subject.Form.IsRemote()
		}
		if lost = lost || outcome == breakout.Lost; outcome != breakout.Lost && !p.IsGuess {
			reached = append(reached, p)
		}
	}
	return lost && len(reached) == 0, nil
}

// list runs a seed. It returns no subject if that has used no command and no path.
func (s *injectStage) list(seed *finds.Seed) (_ *subject, used exec.Used, _ error) {
	in, err := s.reader.queue.Read(&s.reader.other, seed)
	if err == nil { // a snapshot after the first messages would hide what they do
		used, err = s.watch(in, seed.Parent == nil)
	}
	if err != nil || len(used.Paths) == 0 && !s.Command.IsScript {
		return nil, used, err
	}
	return s.reader.open(seed, in), used, nil
}

func (s *injectStage) watch(in input.Input, fresh bool) (exec.Used, error) {
	if _, err := s.clock.Allowed(1); err != nil {
		return exec.Used{}, err
	} else if !s.clock.MayOverdraw(learnOverdraft) {
		return exec.Used{}, trust.ErrOverdrawn
	}
	_, response, err := s.judge.Runner.One(exec.Request{Inputs: []input.Input{in}, Want: exec.Sinks, Fresh: fresh, Timeout: s.judge.HangTimeout()})
	return response.Used, err
}

// survey finds a seed's places. The user's may have encoded spans that nobody has looked for yet.
func (s *injectStage) survey(opened *subject, used exec.Used) (*breakout.Subject, []breakout.Place) {
	first, form := opened.seed, s.reader.queue.Form
	for first.Parent != nil {
		first = first.Parent
	}
	subject := &breakout.Subject{Form: form, Input: opened.in, IsUsers: first == opened.seed, Run: func(in input.Input) (exec.Used, error) { return s.watch(in, false) }}
	if known := first.Known.Load(); subject.IsUsers && (known == nil || !known.Studied) {
		s.reader.recognise(opened)
	}
	for _, at := range slices.Backward(opened.sites()) {
		subject.Views = append(subject.Views, breakout.View{Part: at.part, View: at.view})
	}
	places := subject.Find(used, s.Command)
	if len(places) > 0 {
		origin, err := s.reader.queue.Read(&s.reader.parent, first)
		subject.IsBinary = err == nil && bytes.IndexByte(origin.Flat(nil), 0) >= 0
	}
	return subject, places
}

// study learns a seed's sizes and checksums ahead of their time, and tries it again.
func (s *injectStage) study(opened *subject, used exec.Used) error {
	t := &turn{Visit: &finds.Visit{Owner: true}, subject: *opened}
	t.recall(s.reader)
	if err := s.learn.run(t); err != nil {
		return err
	}
	subject, places := s.survey(&t.subject, used)
	sites, repairers := t.sites(), map[int]*repairer{}
	slices.Reverse(sites)
	subject.Repair = func(view int, data []byte) (_ []byte, err error) {
		r, lab := repairers[view], s.learn.lab.on(&t.subject, sites[view])
		if !lab.logger.works {
			return data, nil
		}
		if r == nil {
			r = &repairer{Target: lab}
			if r.repairing, _, err = s.learn.solver.Repairing(r, lab.view.Data); err != nil {
				return nil, err
			}
			repairers[view] = r
		}
		return r.repair(data)
	}
	_, err := s.try(subject, t.seed, slices.DeleteFunc(places, func(p breakout.Place) bool { return p.IsGuess }), true)
	return err
}

// repairer stands between the solver's repairs and a lab, and takes the repaired bytes instead of having them run and queued.
type repairer struct {
	solve.Target
	repairing solve.Target
	repaired  []byte
}

func (r *repairer) repair(data []byte) ([]byte, error) {
	_, err := r.repairing.Try("", [][]byte{data})
	return r.repaired, err
}

func (r *repairer) Try(op string, inputs [][]byte) ([]exec.Result, error) {
	if r.repairing == nil { // the solver is still finding the checksums
		return r.Target.Try(op, inputs)
	}
	r.repaired = inputs[0]
	return nil, nil
}
