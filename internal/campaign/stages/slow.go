package stages

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/trust"
)

// slowStage solves and mutates the slow seeds, each with its own time-out.
type slowStage struct {
	*solving
	judge   *trust.Judge
	queue   *finds.Queue
	breeder *breeder
}

func (s *slowStage) run(*turn) error {
	runner := s.judge.Runner
	defer func() { runner.Patience, runner.Deadline, s.lab.logger.limit = 0, time.Time{}, 0 }()
	if f, ok := s.queue.Slow.NextUntraced(); ok {
		runner.Patience = trust.PatienceFor(f.Duration)
		traced, err := runner.Trace(f.Input)
		if err != nil || traced.Status != exec.Exited {
			return err
		}
		return s.judge.KeepSlow(f.With(traced))
	}
	next, ok := s.queue.Slow.Next()
	if !ok {
		return nil
	}
	if s.queue.Reached.Judge(next.Hits) != coverage.NewEdge { // quick inputs have got there too
		s.queue.Slow.Retire(next.Seed)
		return nil
	}
	runner.Patience = trust.PatienceFor(next.WholeTime)
	return s.visit(next)
}

// overdraft is how long a visit may hold the campaign up. Solving takes the time of about a hundred runs,
// which a campaign can spare once it is old, or has nothing else to find.
func (s *slowStage) overdraft(runTime time.Duration) time.Duration {
	const least, ample, most, partOfAge = 500 * time.Millisecond, 15 * time.Second, time.Minute, 50
	if s.clock.Accounts.IsExhausted() {
		return min(max(100*runTime, ample), most)
	}
	age, _ := s.clock.Accounts.Age()
	return min(max(age/partOfAge, least), most)
}

func (s *slowStage) visit(next finds.SlowSeed) error {
	const logSlowdown = 10 // of a tight loop, at the least
	s.lab.overdraft = s.overdraft(next.WholeTime)
	s.lab.logger.limit = s.lab.overdraft * 2 / 3
	s.judge.Runner.Deadline = time.Now().Add(s.clock.Balance() + s.lab.overdraft)
	in, err := s.queue.Read(&s.reader.other, next.Seed)
	if err != nil {
		return err
	}
	opened := s.reader.open(next.Seed, in)
	if s.lab.logger.works && logSlowdown*next.WholeTime < s.lab.logger.limit {
		err = s.apply(s.solver.Solve, opened)
	}
	if err == nil && next.Visits == 1 {
		err = s.judge.CompareSeed(next.Seed, in)
	}
	const mutants = 16
	mutant := s.breeder.sampler(opened)
	for i := 0; err == nil && i < mutants && s.clock.MayOverdraw(s.lab.overdraft/10); i++ {
		_, err = s.judge.Try(finds.Origin{Op: ledger.HavocName, Parent: next.Seed}, 0, mutant())
	}
	return unlessCutShort(err)
}
