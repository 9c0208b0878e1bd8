package stages

import (
	"slices"
	"time"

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
	// WasUnused reports whether one has been tried, and the program has not used it so far.
	WasUnused(name string) bool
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
	// doubtful has the seeds that deserve a second look: the executor cannot tell what they miss, or the program
	// did not use that file with another seed. Looked is the time that has gone to them.
	doubtful []*finds.Seed
	looked   time.Duration
}

// newFileStage is for the first worker alone, which sees every worker's seeds.
func newFileStage(p *Pipeline) stage {
	return when(p.Files != nil && p.Lessons.Worker == 0, (&fileStage{finder: p.Files, clock: p.clock, judge: p.judge, reader: p.reader}).run)
}

// A second look costs a traced run for each seed, and mostly finds nothing. It gets this much time, and a hundredth of the campaign's.
const secondLookCredit, secondLookEvery = 200 * ms, 100

func (s *fileStage) run(*turn) error {
	seeds := s.reader.queue.List()
	if s.waiting = append(s.waiting, seeds[s.seen:]...); s.seen == 0 {
		slices.Reverse(s.waiting)
	}
	s.seen = len(seeds)
	for len(s.waiting) > 0 && s.clock.InBudget() {
		if err := s.visit(pop(&s.waiting), false); err != nil {
			return err
		}
	}
	age, _ := s.clock.Accounts.Age()
	for len(s.doubtful) > 0 && s.clock.InBudget() && s.looked < secondLookCredit+age/secondLookEvery {
		began := time.Now()
		if err := s.visit(pop(&s.doubtful), true); err != nil {
			return err
		}
		s.looked += time.Since(began)
	}
	return nil
}

func pop(seeds *[]*finds.Seed) *finds.Seed {
	last := (*seeds)[len(*seeds)-1]
	*seeds = (*seeds)[:len(*seeds)-1]
	return last
}

func (s *fileStage) visit(seed *finds.Seed, again bool) error {
	if !seed.Pioneer {
		return nil
	}
	q := s.reader.queue
	in, err := q.Read(&s.reader.other, seed)
	if err != nil {
		return err
	}
	var trials []input.Input
	for i, part := range in.Parts {
		if q.Form.IsBeside(part) && !again {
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
	misses := response.Misses
	if again && misses == nil {
		misses = s.finder.Misses(in)
	} else if !again && (misses == nil || slices.ContainsFunc(misses, s.finder.WasUnused)) {
		s.doubtful = append(s.doubtful, seed)
	}
	for _, name := range misses {
		if s.clock.Cancelled() || !again && s.finder.WasUnused(name) {
			continue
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
