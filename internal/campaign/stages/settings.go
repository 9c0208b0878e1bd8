package stages

import (
	"cmp"
	"maps"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/settings"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// settingsStage is the only one that changes options and variables. Each such run starts the program afresh,
// and costs as much as dozens that keep them. A turn learns a little, studies a new entry, and runs a few mutants.
type settingsStage struct {
	clock   *ledger.Clock
	judge   *trust.Judge
	breeder *breeder
	reader  *reader
	lab     *settingsLab
	clues   settings.Clues
	changer settings.Changer

	known    *settingsLessons
	survey   *settings.Survey // nil until the first turn
	surveyed *finds.Seed      // the entry that it works on
	waiting  []*finds.Seed
	seen     int // of the queue
}

// settingsLessons is what a resumed campaign keeps.
type settingsLessons struct {
	Catalogue *settings.Catalogue
	Studied   map[int]bool // by id
}

func newSettingsLessons() *settingsLessons {
	return &settingsLessons{settings.NewCatalogue(), map[int]bool{}}
}

func (l *settingsLessons) recall(stored *settingsLessons) {
	maps.Copy(l.Studied, stored.Studied)
	if c := stored.Catalogue; c != nil {
		l.Catalogue.Knobs = c.Knobs
		maps.Copy(l.Catalogue.Surveyed, c.Surveyed)
		maps.Copy(l.Catalogue.Sightings, c.Sightings)
	}
}

func newSettingsStage(p *Pipeline) stage {
	if !p.queue.Form.TakesCommands() || p.queue.Form.Takes(input.Call) {
		return nil
	}
	p.remember.settings = newSettingsLessons()
	s := &settingsStage{
		clock: p.clock, judge: p.judge, breeder: p.breeder, reader: p.reader, clues: p.Clues, known: p.remember.settings,
		changer: settings.Changer{Catalogue: p.remember.settings.Catalogue, Form: p.queue.Form, Bytes: p.mutator, Rand: p.rng},
		lab:     &settingsLab{clock: p.clock, judge: p.judge, logger: p.logger, solver: solve.New(p.mutator, p.rng.Uint64())},
	}
	steps := []func(*turn) error{s.learn, s.studyNewest, s.vary}
	return func(t *turn) error {
		steps[1], steps[2] = steps[2], steps[1] // either can use up the time
		for _, step := range steps {
			if err := unlessCutShort(step(t)); err != nil {
				return err
			}
		}
		return nil
	}
}

// learn runs the likely guesses as soon as it has the time, and a few others in each turn.
func (s *settingsStage) learn(*turn) (err error) {
	const longShots = 4
	if s.lab.parent = s.surveyed; s.survey == nil {
		err = s.beginSurvey()
	}
	for n := 0; err == nil && s.clock.InBudget(); n++ {
		if left, likely := s.survey.Pending(); !left || !likely && n >= longShots {
			break
		}
		err = s.survey.Next()
	}
	return err
}

// beginSurvey chooses, of the first few entries, one that the program accepts and that takes many edges.
func (s *settingsStage) beginSurvey() (err error) {
	const candidates = 16
	q := s.reader.queue
	var seed input.Input
	var best exec.Result
	for _, entry := range q.List()[:min(len(q.List()), candidates)] {
		if entry.Parent != nil && s.surveyed != nil {
			break
		}
		in, err := q.Read(&s.reader.other, entry)
		if err != nil {
			return err
		}
		in.Parts = in.Parts[in.Settings():]
		r, err := s.judge.Runner.Survey(in)
		if err != nil {
			return err
		}
		if s.surveyed == nil || cmp.Or(min(best.ExitCode, 1)-min(r.ExitCode, 1), len(r.Hits)-len(best.Hits)) > 0 {
			s.surveyed, seed, best = entry, in.Clone(), r
		}
	}
	s.lab.parent = s.surveyed
	if s.survey, err = settings.NewSurvey(s.known.Catalogue, s.lab, q.Form, s.clues, seed); err != nil || !q.Form.Takes(input.Variable) {
		return err
	}
	return s.survey.LearnVariables(seed, s.clues.Mentioned())
}

// studyNewest works once on each entry that has a new edge. The schedule may give it no turn while this stage has time.
func (s *settingsStage) studyNewest(*turn) error {
	q := s.reader.queue
	seeds := q.List()
	s.waiting, s.seen = append(s.waiting, seeds[s.seen:]...), len(seeds)
	for len(s.waiting) > 0 && s.clock.InBudget() {
		entry := s.waiting[len(s.waiting)-1]
		if s.waiting = s.waiting[:len(s.waiting)-1]; !entry.Pioneer || s.known.Studied[entry.ID] {
			continue
		}
		s.known.Studied[entry.ID], s.lab.parent = true, entry
		in, err := q.Read(&s.reader.other, entry)
		if err != nil {
			return err
		}
		if studied, err := s.study(entry, in.Clone()); studied || err != nil {
			return err
		}
	}
	return nil
}

// study looks for the variables that an entry asks for, and works on the settings that its parent lacks. It reports whether that took runs.
func (s *settingsStage) study(entry *finds.Seed, in input.Input) (studied bool, err error) {
	q := s.reader.queue
	var parent input.Input
	if entry.Parent != nil {
		parent, err = q.Read(&s.reader.parent, entry.Parent)
	}
	var fresh []int
	for i, p := range in.Parts[:in.Commands()] {
		if !slices.ContainsFunc(parent.Parts, func(old input.Part) bool { return old.IsLike(p) && slices.Equal(old.Data, p.Data) }) {
			fresh = append(fresh, i)
		}
	}
	if studied = q.Form.Takes(input.Variable); studied && err == nil {
		var names []string
		names, err = settings.Asked(s.lab, q.Form, in)
		if err == nil {
			err = s.survey.LearnVariables(in, names)
		}
	}
	if err == nil {
		err = s.lab.feedBack(in)
	}
	if len(fresh) == 0 || err != nil {
		return studied, err
	}
	deaf, err := s.breeder.isDeaf(s.judge, s.reader.open(entry, in))
	for _, at := range fresh {
		if !deaf {
			s.known.Catalogue.Adopt(in.Parts[at])
		}
		if err == nil {
			err = s.lab.solveValue(in, at)
		}
	}
	if deaf || err != nil {
		return true, err
	}
	return true, s.cross(entry, in)
}

// cross runs other entries' data with an entry's settings. These runs share a saved point, so they are cheap.
func (s *settingsStage) cross(entry *finds.Seed, in input.Input) error {
	const others = 32
	kept := in.Parts[:in.Settings()]
	var inputs []input.Input
	for size := 0; len(inputs) < min(others, s.seen) && size < batchBytes; {
		_, other, err := s.reader.random(s.changer.Rand)
		if err != nil {
			return err
		}
		other.Parts = other.Parts[other.Settings():]
		inputs, size = append(inputs, input.Input{Parts: slices.Concat(kept, other.Clone().Parts)}), size+s.changer.Form.Size(other)
	}
	_, err := s.judge.Try(finds.Origin{Op: "cross", Parent: entry}, len(kept), inputs...)
	return err
}

// vary runs mutants of the turn's settings. Two settings that matter only together take no new edge until
// a value is right, so the solver also works on one mutant, whether or not that is kept.
func (s *settingsStage) vary(t *turn) error {
	const mutants = 24
	s.lab.parent = t.seed
	var chosen input.Input
	isChoice := false // it has several settings, and the program accepts them
	for n := 0; n < mutants && s.clock.InBudget() && (t.Runs > 0 || n < mutants/8); n++ {
		_, other, err := s.reader.random(s.changer.Rand)
		if err != nil {
			return err
		}
		mutant, drawn := s.changer.Change(t.in, other)
		mutant = s.changer.Form.Cut(mutant, s.reader.queue.MaxLen)
		r, err := s.lab.try("settings", mutant)
		if err != nil {
			return err
		}
		isBetter := chosen.Parts == nil || r.ExitCode == 0 && !isChoice
		if settings.Observe(drawn, r.Status); isBetter && r.Status == exec.Exited && slices.ContainsFunc(mutant.Parts, settings.HasValue) {
			chosen, isChoice = mutant.Clone(), r.ExitCode == 0 && mutant.Commands() > 1
		}
	}
	if err := s.lab.feedBack(chosen); err != nil {
		return err
	}
	for _, at := range s.changer.Rand.Perm(chosen.Commands()) {
		if settings.HasValue(chosen.Parts[at]) && s.clock.InBudget() {
			return s.lab.solveValue(chosen, at)
		}
	}
	return nil
}
