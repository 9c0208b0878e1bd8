package campaign

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
)

// slowBudget costs a campaign little while it finds things by other means.
var slowBudget = budget{floor: 0.02, ceiling: 0.2, exhausted: 0.5, bank: 500 * time.Millisecond, waits: true}

// slowStage solves and mutates the slow seeds, each with its own time-out.
type slowStage struct {
	solving
	judge  *judge
	queue  *queue
	editor editor
	spare  *spare
}

func newSlowStage(w *worker) stage {
	return &slowStage{solving: newSolving(w), judge: w.judge, queue: w.queue, editor: w.editor, spare: &w.batch.spare}
}

func (s *slowStage) run(t *turn) error {
	defer s.judge.runner.bePatient(0)
	if f, ok := s.queue.slow.nextUntraced(); ok {
		s.judge.runner.bePatient(patienceFor(f.Duration))
		traced, err := s.judge.runner.trace(f.input)
		if err != nil || traced.Status != exec.Exited {
			return err
		}
		return s.judge.keepSlow(finding{f.input, f.from, traced})
	}
	next, ok := s.queue.slow.next()
	if !ok {
		return nil
	}
	if s.queue.reached.judge(next.hits) != coverage.NewEdge { // quick inputs have got there too
		s.queue.slow.retire(next.seed)
		return nil
	}
	s.judge.runner.bePatient(patienceFor(next.runTime))
	return s.visit(t, next)
}

// overdraft is how long a visit may hold the campaign up. Solving takes the time of about a hundred runs,
// which a campaign can spare once it is old, or has nothing else to find.
func (s *slowStage) overdraft(runTime time.Duration) time.Duration {
	const least, ample, most, partOfAge = 500 * time.Millisecond, 15 * time.Second, time.Minute, 50
	if s.clock.accounts.isExhausted() {
		return min(max(100*runTime, ample), most)
	}
	age, _ := s.clock.accounts.age()
	return min(max(age/partOfAge, least), most)
}

func (s *slowStage) visit(t *turn, next slowSeed) (err error) {
	const logSlowdown = 10 // of a tight loop, at the least
	s.lab.overdraft = s.overdraft(next.runTime)
	s.lab.logger.limit = s.lab.overdraft * 2 / 3
	s.judge.deadline = time.Now().Add(s.clock.balance() + s.lab.overdraft)
	defer func() { s.judge.deadline, s.lab.logger.limit = time.Time{}, 0 }()
	if s.spare.other, err = s.queue.read(s.spare.other, next.seed); err != nil {
		return err
	}
	if s.lab.logger.works() && logSlowdown*next.runTime < s.lab.logger.limit {
		err = s.apply(s.solver.Solve, next.seed, t.viewOf(next.seed, s.spare.other))
	}
	if err == nil && next.visits == 1 {
		err = s.judge.compareSeed(next.seed, s.spare.other)
	}
	const mutants = 16
	s.editor.Focus(s.spare.other, nil)
	for i := 0; err == nil && i < mutants && s.clock.balance() > -s.lab.overdraft/10; i++ {
		mutant, stacked := s.editor.Havoc(nil, s.spare.other, nil)
		if mutant, err = s.lab.fixups.finish(mutant); err == nil {
			_, err = s.judge.try(origin{op: havocStage, parent: next.seed, stacked: []int{stacked}}, [][]byte{mutant})
		}
	}
	return unlessCutShort(err)
}
