package campaign

import (
	"errors"
	"math/rand/v2"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/custom"
)

// Custom is the user's own mutators, which have AFL++'s interface.
type Custom struct {
	Libraries []string
	// Env holds KEY=VALUE settings that tell them of the campaign.
	Env []string
	// Only switches the built-in mutations off.
	Only bool
	// KeepOriginal keeps queue entries as they were before post-processing.
	KeepOriginal bool
}

var errNoMutator = errors.New("AFL_CUSTOM_MUTATOR_ONLY is set, and no custom mutator is left that makes mutants")

func openLibraries(config *Config) (libraries []*custom.Library, _ error) {
	for _, path := range config.Custom.Libraries {
		l, err := custom.Open(path, custom.Options{MaxLen: config.MaxLen, Env: config.Custom.Env, Dir: config.Instance.Dir, Notify: config.Notify})
		if err != nil {
			return nil, err
		}
		libraries = append(libraries, l)
	}
	if config.Custom.Only && !slices.ContainsFunc(libraries, (*custom.Library).Mutates) {
		return nil, errNoMutator
	}
	return libraries, nil
}

// upkeep names the stages that run even on the turn of an entry that a custom mutator does not want fuzzed.
var upkeep = []string{"remember", "inherit", "aim", "sync", "profile", "checked", "panics", "hangs", "check", "original"}

// alwaysOn names those that run even if only custom mutators are to mutate.
var alwaysOn = append([]string{"custom_trim", "trim", "custom", "heap"}, upkeep...)

// customStage runs the mutants of the user's mutators: a turn's worth from each, as in AFL++.
type customStage struct {
	chain  custom.Chain
	only   bool
	editor editor
	queue  *queue
	batch  *batch
	rng    *rand.Rand

	*spare
	havoced [][]byte
}

func newCustomStage(w *worker) stage {
	if len(w.chain) == 0 {
		return nil
	}
	return &customStage{chain: w.chain, only: w.config.Custom.Only, editor: w.editor, queue: w.queue, batch: w.batch, rng: w.rng, spare: &w.batch.spare}
}

func (s *customStage) run(t *turn) error {
	if _, err := s.batch.judge.clock.allowed(1); err != nil { // this turn may run nothing that would notice the end
		return err
	}
	if s.only && !slices.ContainsFunc(s.chain, (*custom.Instance).Mutates) {
		return errNoMutator
	}
	const changesInHavoc = 4 // in the mean
	for _, m := range s.chain {
		err := s.spend(t, m, m.FuzzCount(t.data, t.Runs), func(n int) [][]byte { return m.Fuzz(t.data, s.other, n) })
		if err == nil {
			err = s.spend(t, m, t.Runs*min(changesInHavoc*m.HavocPercent(), 100)/100, func(n int) [][]byte { return m.Havoc(s.havoc(t.data, n)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// havoc makes the inputs on which a mutator stacks its own change.
func (s *customStage) havoc(seed []byte, n int) [][]byte {
	s.havoced = slices.Grow(s.havoced[:0], n)[:n]
	for i := range s.havoced {
		if s.only || i%2 == 0 {
			s.havoced[i] = append(s.havoced[i][:0], seed...)
		} else {
			s.havoced[i] = s.editor.Nudge(s.havoced[i], seed, s.other)
		}
	}
	return s.havoced
}

// spend runs so many mutants, or as many as next gives. They are not mended, since their maker knows the format.
func (s *customStage) spend(t *turn, m *custom.Instance, count int, next func(n int) [][]byte) (err error) {
	const mutantsPerPartner = 16 // reading one takes about as long as a run
	for made := mutantsPerPartner; count > 0; {
		if made >= mutantsPerPartner {
			if _, s.other, err = s.queue.readRandom(s.other, s.rng); err != nil {
				return err
			}
			made = 0
		}
		s.batch.reset(min(count, m.Ahead()), t.seed.runTime)
		mutants := next(s.batch.limit)
		if len(mutants) == 0 {
			return nil
		}
		count, made = count-len(mutants), made+len(mutants)
		for _, mutant := range mutants {
			if len(mutant) > 0 {
				s.batch.add(append(s.batch.room(), mutant...), 1)
			}
		}
		if _, err := s.batch.judge.clock.allowed(1); err != nil {
			return err
		}
		if _, err := s.batch.spend(origin{op: "custom", parent: t.seed}); err != nil {
			return err
		}
	}
	return nil
}

// customTrimStage lets a mutator that can trim do so, in place of the built-in trimming.
type customTrimStage struct {
	trimStage
	chain custom.Chain
}

func newCustomTrimStage(w *worker) stage {
	chain := slices.DeleteFunc(slices.Clone(w.chain), func(m *custom.Instance) bool { return !m.Trims() })
	if len(chain) == 0 {
		return nil
	}
	return &customTrimStage{trimStage{clock: w.clock, queue: w.queue, runner: w.runner, batch: w.batch}, chain}
}

func (s *customTrimStage) run(t *turn) (err error) {
	if !t.owner || t.trimmed {
		return nil
	}
	t.trimmed = true
	data := t.data
	for _, m := range s.chain {
		data = m.Trim(data, func(candidate []byte) (keeps, goOn bool) {
			var results []exec.Result
			results, err = s.batch.judge.try(origin{op: "trim", parent: t.seed}, [][]byte{candidate})
			keeps = err == nil && results[0].Status == exec.Exited && results[0].Path == t.seed.trace
			return keeps, err == nil && s.clock.balance() > -trimOverdraft
		})
	}
	if err != nil || len(data) == len(t.data) {
		return err
	}
	return s.adopt(t, data)
}
