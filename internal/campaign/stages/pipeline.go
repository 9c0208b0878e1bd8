package stages

import (
	"math/rand/v2"
	"runtime/debug"

	"spotfuzz/internal/base/ablation"
	"spotfuzz/internal/campaign/calls"
	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/grammar"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/settings"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// Options says how one worker's stages are to work.
type Options struct {
	// Accounts are those that OpenAccounts gave.
	Accounts []*ledger.Account
	// Tokens are the user's, and Words and Keywords the program's strings.
	Tokens, Words, Keywords [][]byte
	Grammar                 *grammar.Grammar // may be nil
	Files                   FileFinder       // may be nil
	Library                 *calls.Library   // may be nil
	Chain                   custom.Chain
	Clues                   settings.Clues
	Injection               Injection
	// OnlyCustom switches the built-in mutations off.
	OnlyCustom bool
	// Costs is nil if none are sought.
	Costs *Costs
	// Climbs says that most of the time goes to that. Slow inputs must then not be trimmed.
	Climbs bool
	// SeeksNearMisses matters only where the heap is checked.
	SeeksNearMisses bool
	Lessons         corpus.Lessons
	Inbox           finds.Inbox
}

// OpenAccounts gives each stage of the table an account, which all workers share.
func OpenAccounts(as *ledger.Accounts) (opened []*ledger.Account) {
	for _, row := range Table {
		opened = append(opened, as.Open(row.Name, row.Budget))
	}
	return opened
}

// Pipeline is one worker's stages, and the tools that they share.
type Pipeline struct {
	Options
	judge *trust.Judge
	clock *ledger.Clock
	queue *finds.Queue
	rng   *rand.Rand

	mutator   *mutate.Mutator
	solver    *solve.Solver
	batch     *batch
	reader    *reader
	breeder   *breeder
	logger    *logger
	profiler  *profiler
	remember  *rememberStage
	announcer *announcer
	grower    *calls.Grower // nil without a Library

	stages []stage       // in the order of the table; nil for one that is off
	buffer corpus.Buffer // for the turn's seed
}

// NewPipeline builds the stages of the worker that has this judge.
func NewPipeline(options Options, j *trust.Judge, rng *rand.Rand) *Pipeline {
	p := &Pipeline{Options: options, judge: j, clock: j.Clock, queue: j.Queue, rng: rng}
	p.mutator = mutate.New(rng.Uint64(), p.Tokens)
	p.mutator.Limit(p.queue.MaxLen)
	p.mutator.Guess(p.Words)
	if !ablation.SwitchedOff("kin") {
		p.mutator.Relate(p.Keywords)
	}
	p.solver, p.batch, p.reader = solve.New(p.mutator, rng.Uint64()), &batch{judge: j, queue: p.queue, gain: 1}, &reader{queue: p.queue}
	p.batch.handshakes = &handshakeBook{judge: j, known: map[*finds.Seed]handshakeNote{}}
	p.solver.Requests = p.queue.Form.Kind == input.Request
	p.breeder = &breeder{clock: p.clock, batch: p.batch, reader: p.reader, editor: mutate.NewEditor(p.mutator, p.queue.Form), rng: rng, mends: !ablation.SwitchedOff("mend")}
	p.logger = &logger{clock: p.clock, runner: j.Runner, notef: j.Notef, works: j.Program.Abilities.Compares}
	p.profiler = &profiler{clock: p.clock, queue: p.queue, runner: j.Runner, notef: j.Notef, needed: p.Climbs, emulated: j.Program.Abilities.Emulated}
	p.remember = &rememberStage{file: p.Lessons, reader: p.reader, solver: p.solver, mutator: p.mutator}
	p.announcer = &announcer{chain: p.Chain, queue: p.queue}
	j.Admitted = p.announcer.found
	if p.Library != nil {
		lab := calls.Lab{Run: j.Runner.Experiment, Can: j.Program.Abilities, Form: p.queue.Form, GoesOn: p.clock.GoesOn}
		p.grower = calls.NewGrower(p.Library, lab, rng, p.queue.Reached.CountNewEdges)
		j.Calls = p.grower
	}
	for _, row := range Table {
		p.stages = append(p.stages, when(!ablation.SwitchedOff(row.Name) && (!p.OnlyCustom || row.role != mutates), row.build(p)))
	}
	return p
}

// longSeed is the size from which a few runs take longer than collecting garbage does.
const longSeed = 4 << 20

// TakeTurn passes the next seed through every stage that has time left.
func (p *Pipeline) TakeTurn() error {
	p.clock.Enter(p.clock.Accounts.Scheduling)
	p.clock.PayStages()
	v, in, err := p.queue.BeginTurn(&p.buffer)
	if err != nil {
		return err
	}
	defer p.queue.EndTurn(v)
	t := &turn{Visit: v, subject: subject{seed: v.Entry, in: in, kept: in.Commands()}}
	handshakes := p.batch.handshakes
	if err := handshakes.separate(t); err != nil {
		return err
	}
	t.recall(p.reader)
	if err := p.reader.choosePrefix(t, handshakes.of(&t.subject), p.rng); err != nil {
		return err
	}
	p.batch.begin(t.kept, handshakes.cutAt(&t.subject, t.kept))
	p.batch.exact = v.Exact
	given, wanted, long := v.Turn, p.announcer.beginTurn(t.seed), p.queue.Form.Size(in) >= longSeed
	for i, run := range p.stages {
		if run == nil || !wanted && Table[i].role != upkeep || p.clock.Accounts.MustWait(p.Accounts[i]) {
			continue
		}
		if p.clock.Enter(p.Accounts[i]); !p.clock.InBudget() {
			continue
		}
		if err := run(t); err != nil {
			return err
		}
		if v.Exact { // whatever the stage thinks of the seed
			t.Turn = given
		}
		if long {
			p.shed()
		}
	}
	if !wanted { // the turn may have run nothing that would notice the end
		_, err = p.clock.Allowed(1)
	}
	return err
}

// shed gives the system back the copies of a long seed that a stage has made, so that they do not add to the next stage's.
func (p *Pipeline) shed() {
	p.reader.other, p.reader.parent = corpus.Buffer{}, corpus.Buffer{}
	p.solver.Shed()
	debug.FreeOSMemory()
}

// TryImports runs outside inputs, and keeps those that add something.
func (p *Pipeline) TryImports(imports []finds.Import) error { return p.batch.tryImports(imports) }

// Close saves what the worker has learned.
func (p *Pipeline) Close() error { return p.remember.Close() }
