package stages

import (
	"slices"
	"time"

	"spotfuzz/internal/base/ablation"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/grammar"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/requests"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/syntax"
	"spotfuzz/internal/target/input"
)

// stage is one kind of work on a turn. A long one returns when its time is up.
type stage func(t *turn) error

// role says when a stage runs beside custom mutators.
type role uint8

const (
	mutates role = iota // not if only they are to mutate
	assists             // not on the turn of an entry that they do not want fuzzed
	upkeep              // always
)

const ms = time.Millisecond

// The stages that search earn their time. Those that guard against a missed
// or invented bug have fixed shares, and havoc has the rest.
var (
	searches = ledger.Budget{Earns: true, Bank: 100 * ms}
	studies  = ledger.Budget{Earns: true, Bank: 100 * ms, Waits: true}
)

// Table is a turn, in order.
var Table = []struct {
	Name   string
	role   role
	Budget ledger.Budget
	// build gives a worker's stage the few tools that it uses. It returns nil if the campaign has no use for the stage.
	build func(*Pipeline) stage
}{
	{"remember", upkeep, ledger.Budget{},
		func(p *Pipeline) stage { return p.remember.run }},
	{"inherit", upkeep, ledger.Budget{},
		func(p *Pipeline) stage { return p.reader.inheritTurn }},
	{"sync", upkeep, ledger.Budget{Share: 0.25, Bank: 5 * time.Second},
		func(p *Pipeline) stage { return func(*turn) error { return p.batch.sync(p.Inbox) } }},
	{"aim", upkeep, ledger.Budget{Share: 0.02, Bank: 200 * ms},
		func(p *Pipeline) stage { return func(*turn) error { return p.queue.Aim.Check() } }},
	{"profile", upkeep, ledger.Budget{Share: 0.02, Bank: 150 * ms},
		func(p *Pipeline) stage { return func(t *turn) error { return p.profiler.catchUp(t, &p.reader.parent) } }},
	// The original runs under ptrace, only if the program misses a file. Under QEMU that takes 0.2 s for each.
	{"files", mutates, ledger.Budget{Share: 0.02, Bank: 1500 * ms},
		newFileStage},
	// It keeps far below its share unless the program starts a shell. The bank pays for a few hundred runs of a shell under QEMU.
	{"inject", mutates, ledger.Budget{Share: 0.05, Bank: 10 * time.Second},
		newInjectStage},
	// The study of one seed file can take a second.
	{"learn", mutates, ledger.Budget{Earns: true, Bank: 500 * ms, Waits: true},
		func(p *Pipeline) stage { return p.newLearner().run }},
	// A seed with a new edge takes some dozens of runs, and the first also a start-up in the second world.
	// It comes before trimming, which would cut a stale value, and all that the program ignores because of it.
	{"dialog", mutates, ledger.Budget{Share: 0.03, Bank: 300 * ms},
		newDialogStage},
	{"custom_trim", assists, ledger.Budget{Share: 0.02, Bank: 100 * ms},
		newCustomTrimStage},
	{"trim", assists, ledger.Budget{Share: 0.02, Bank: 100 * ms},
		func(p *Pipeline) stage { return when(!p.Climbs, p.newTrimmer().run) }},
	{"custom", assists, ledger.Budget{},
		func(p *Pipeline) stage {
			return when(len(p.Chain) > 0, (&customStage{breeder: p.breeder, chain: p.Chain, only: p.OnlyCustom}).run)
		}},
	{"replies", mutates, ledger.Budget{Share: 0.01, Bank: 50 * ms},
		func(p *Pipeline) stage { return (&replyStage{runner: p.judge.Runner, mutator: p.mutator}).run }},
	{"solve", mutates, searches,
		func(p *Pipeline) stage { return p.newSolving().solveTurn }},
	{"deaf", assists, ledger.Budget{},
		newDeafStage},
	{"unread", mutates, ledger.Budget{},
		newUnreadStage},
	// The user has asked for it, but on readelf a second of it finds a third of what one of havoc does. The bank pays for a first look at a hundred options.
	{"settings", mutates, ledger.Budget{Share: 0.06, Earns: true, Bank: time.Second},
		newSettingsStage},
	// The bank pays for a first try of some hundred functions. A small library then has no more use for it.
	{"explore", mutates, ledger.Budget{Share: 0.1, Earns: true, Bank: 500 * ms},
		newExploreStage},
	{"calls", mutates, ledger.Budget{Share: 0.03, Earns: true, Bank: 200 * ms},
		newCallStage},
	// Its runs are nearly as quick as havoc's, and it ends once each list has had all the data.
	{"cross", mutates, ledger.Budget{Share: 0.1, Earns: true, Bank: 200 * ms},
		newCrossStage},
	{"invert", mutates, studies,
		newInvertStage},
	{"records", mutates, studies,
		newRecordStage},
	{unpackStageName, mutates, studies,
		newUnpackStage},
	{"checksum", mutates, studies,
		newChecksumStage},
	{"faults", mutates, ledger.Budget{Share: 0.05, Earns: true, Bank: 300 * ms},
		newFaultStage},
	// Growing a cost overdraws it by some tenths of a second. With that it stays under a twentieth of a minute.
	{"costs", mutates, ledger.Budget{Share: 0.03, Stalled: 0.15, Exhausted: 0.25, Bank: 100 * ms},
		newCostStage},
	// The bank pays for a descent through a few hundred bytes.
	{"near", mutates, ledger.Budget{Share: 0.02, Earns: true, Bank: 300 * ms},
		newNearStage},
	{"climb", mutates, ledger.Budget{Share: 0.8, Bank: time.Second},
		newClimbStage},
	// Its crashes earn it nothing, so it has a share.
	{"neighbours", mutates, ledger.Budget{Share: 0.04, Earns: true, Bank: 200 * ms},
		func(p *Pipeline) stage { return func(*turn) error { return p.breeder.neighbours(p.judge) } }},
	{"walk", mutates, searches,
		func(p *Pipeline) stage { return p.breeder.walk }},
	// The user has asked for it, so it has the most that a stage can earn.
	{"grammar", mutates, ledger.Budget{Share: 0.25, Bank: 200 * ms},
		newGrammarStage},
	{"threads", mutates, ledger.Budget{Share: 0.25, Bank: 200 * ms},
		newThreadStage},
	{"request", mutates, ledger.Budget{Share: 0.2, Bank: 100 * ms},
		newRequestStage},
	{"peers", mutates, studies,
		newPeerStage},
	{"text", mutates, searches,
		newTextStage},
	{ledger.HavocName, mutates, ledger.Budget{},
		func(p *Pipeline) stage { return p.breeder.havoc }},
	{"full_path", mutates, ledger.Budget{Share: 0.015, Bank: 20 * ms},
		func(p *Pipeline) stage { return p.batch.tryFullPath }},
	{"handshakes", mutates, searches,
		newHandshakeStage},
	{finds.SpliceName, mutates, searches,
		func(p *Pipeline) stage { return p.breeder.splice }},
	{"heap", assists, ledger.Budget{Share: 0.2, Bank: 200 * ms},
		func(p *Pipeline) stage { return p.breeder.sampling(p.judge.CheckHeap) }},
	// These two seldom find a new bug. Their banks pay for some ten crashes, and for one read.
	{"repeats", upkeep, ledger.Budget{Share: 0.02, Exhausted: 0.2, Bank: 500 * ms},
		func(p *Pipeline) stage { return func(*turn) error { return p.judge.ConfirmRepeats() } }},
	{"rereads", assists, ledger.Budget{Share: 0.03, Exhausted: 0.2, Bank: 200 * ms},
		func(p *Pipeline) stage { return func(t *turn) error { return p.judge.CheckRereads(t.seed) } }},
	// Its first run pays for a whole start-up of the program, so it waits.
	{"checked", upkeep, ledger.Budget{Share: 0.02, Bank: 50 * ms, Waits: true},
		func(p *Pipeline) stage { return p.breeder.sampling(p.judge.RunChecked) }},
	{"panics", upkeep, ledger.Budget{Share: 0.04, Exhausted: 0.2, Bank: 300 * ms},
		func(p *Pipeline) stage { return func(t *turn) error { return p.judge.JudgePanics(t.seed) } }},
	{"hangs", upkeep, ledger.Budget{Share: 0.03, Exhausted: 0.1, Bank: time.Second},
		func(p *Pipeline) stage { return func(*turn) error { return p.judge.JudgeTimeouts() } }},
	{"check", upkeep, ledger.Budget{Share: 0.005, Bank: 10 * ms},
		func(p *Pipeline) stage { return func(t *turn) error { return p.batch.crosscheck(t, p.rng) } }},
	{"original", upkeep, ledger.Budget{Share: 0.01, Exhausted: 0.2, Bank: 100 * ms},
		func(p *Pipeline) stage { return func(*turn) error { return p.judge.CompareQueue(&p.reader.parent) } }},
	{"diverged", mutates, ledger.Budget{Share: 0.2, Bank: 200 * ms},
		func(p *Pipeline) stage { return p.breeder.sampling(p.judge.TryOnOriginal) }},
	{"slow", mutates, ledger.Budget{Share: 0.02, Earns: true, Exhausted: 0.5, Bank: 500 * ms, Waits: true},
		func(p *Pipeline) stage { return (&slowStage{p.newSolving(), p.judge, p.queue, p.breeder}).run }},
}

func when(wanted bool, s stage) stage {
	if !wanted {
		return nil
	}
	return s
}

func (p *Pipeline) newLab(overdraft time.Duration) *lab {
	return &lab{clock: p.clock, batch: p.batch, logger: p.logger, overdraft: overdraft}
}

func (p *Pipeline) newSolving() *solving {
	return &solving{p.solver, p.clock, p.newLab(solveOverdraft), p.rng, p.reader, !ablation.SwitchedOff(unpackStageName)}
}

func (p *Pipeline) newShaper() *shaper {
	return &shaper{reader: p.reader, bytes: p.mutator, records: shape.NewMutator(contentHavoc{p.mutator}, p.rng), rng: p.rng}
}

func (p *Pipeline) newTrimmer() *trimStage { return &trimStage{p.clock, p.batch, p.reader} }

func newCustomTrimStage(p *Pipeline) stage {
	s := p.newTrimmer()
	return func(t *turn) error { return s.trimBy(p.Chain, t) }
}

func (p *Pipeline) newLearner() *learnStage {
	s := &learnStage{clock: p.clock, runner: p.judge.Runner, reader: p.reader, lab: p.newLab(learnOverdraft), solver: p.solver, rng: p.rng}
	s.lab.mended = true
	return s
}

func newInvertStage(p *Pipeline) stage {
	s := &invertStage{solving: p.newSolving()}
	s.lab.steady = true
	return s.run
}

func newRecordStage(p *Pipeline) stage {
	s, inner := p.newShaper(), !ablation.SwitchedOff(unpackStageName)
	suits := func(at site) bool { return at.view.Shape.Has(shape.Size) && (inner || at.n == 0) }
	return (&shapeStage{"records", suits, s.records.Mutate, s, p.clock, p.batch}).run
}

func newUnpackStage(p *Pipeline) stage {
	s := p.newShaper()
	return (&shapeStage{unpackStageName, func(at site) bool { return at.n > 0 }, s.havoc, s, p.clock, p.batch}).run
}

func newChecksumStage(p *Pipeline) stage {
	s := &checksumStage{shaper: p.newShaper(), solver: p.solver, lab: p.newLab(solveOverdraft), clock: p.clock}
	s.lab.mended = true
	return s.run
}

func newGrammarStage(p *Pipeline) stage {
	if p.Grammar == nil {
		return nil
	}
	return p.breeder.byPart("grammar", grammar.NewMutator(p.Grammar, p.rng.Uint64(), p.queue.MaxLen), nil)
}

func newRequestStage(p *Pipeline) stage {
	if p.queue.Form.Kind != input.Request {
		return nil
	}
	return p.breeder.byPart("request", requests.New(p.rng, p.mutator, p.Words), nil)
}

// newTextStage learns the language of each named file apart.
func newTextStage(p *Pipeline) stage {
	learned := map[string]*syntax.Mutator{}
	return p.breeder.byEachPart("text", func(part input.Part) (Mutator, observer) {
		if !slices.Contains(p.queue.Form.Files, part.Name) {
			part.Name = ""
		}
		if learned[part.Name] == nil {
			learned[part.Name] = syntax.New(p.rng.Uint64(), p.mutator.TokenFor)
		}
		return learned[part.Name], learned[part.Name].Observe
	})
}
