package stages

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// FileFinder judges the files that a program looks for beside its input.
type FileFinder interface {
	// Learn is told of such a file that a seed has.
	Learn(input.Part) error
	// Misses lists those that an input lacks, by a slow run of its own.
	Misses(input.Input) []string
	// Supply returns inputs that add one of them, or none if it is not to be fuzzed. Failed says that the run without it did.
	Supply(in input.Input, name string, failed bool) ([]input.Input, error)
}

// fileStage gives seeds the files that they make the program look for, and tries them without each that they have.
// A new look is a new edge, so it goes through the seeds that brought one: the user's, and then the newest first.
type fileStage struct {
	finder  FileFinder
	clock   *ledger.Clock
	judge   *trust.Judge
	reader  *reader
	waiting []*finds.Seed
	seen    int // of the queue
}

// newFileStage is for the first worker alone, which sees every worker's seeds.
func newFileStage(p *Pipeline) stage {
	return when(p.Files != nil && p.Lessons.Worker == 0, (&fileStage{finder: p.Files, clock: p.clock, judge: p.judge, reader: p.reader}).run)
}

func (s *fileStage) run(*turn) error {
	seeds := s.reader.queue.List()
	if s.waiting = append(s.waiting, seeds[s.seen:]...); s.seen == 0 {
		slices.Reverse(s.waiting)
	}
	s.seen = len(seeds)
	for last := len(s.waiting) - 1; last >= 0 && s.clock.InBudget(); last-- {
		seed := s.waiting[last]
		if s.waiting = s.waiting[:last]; !seed.Pioneer {
			continue
		}
		if err := s.visit(seed); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileStage) visit(seed *finds.Seed) error {
	q := s.reader.queue
	in, err := q.Read(&s.reader.other, seed)
	if err != nil {
		return err
	}
	var trials []input.Input
	for i, part := range in.Parts {
		if q.Form.IsBeside(part) {
			if err := s.finder.Learn(part); err != nil {
				return err
			}
			trials = append(trials, input.Input{Parts: slices.Concat(in.Parts[:i], in.Parts[i+1:])})
		}
	}
	if _, err := s.clock.Allowed(1); err != nil {
		return err
	}
	result, response, err := s.judge.Runner.Run(in, exec.Misses)
	if err != nil {
		return err
	}
	if response.Misses == nil {
		response.Misses = s.finder.Misses(in)
	}
	for _, name := range response.Misses {
		if s.clock.Cancelled() {
			break
		}
		supplied, err := s.finder.Supply(in, name, result.ExitCode != 0)
		if err != nil {
			return err
		}
		trials = append(trials, supplied...)
	}
	trials = slices.DeleteFunc(trials, func(in input.Input) bool { return q.Form.Size(in) > q.MaxLen })
	_, err = s.judge.Try(finds.Origin{Op: "files", Parent: seed}, 0, trials...)
	return err
}
