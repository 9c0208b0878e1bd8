package campaign

import (
	"sync"
	"time"

	"spotfuzz/internal/campaign/stats"
)

// intakeProgress is written by the intake. Any goroutine may report it.
type intakeProgress struct {
	mu          sync.Mutex
	done, total int
	ended       time.Time
}

func (p *intakeProgress) add(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done, p.total = p.done+done, p.total+total
}

func (p *intakeProgress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = time.Now()
}

// report follows that of the accounts.
func (p *intakeProgress) report(s *stats.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Intake = stats.IntakeStatus{Going: p.ended.IsZero(), Done: p.done, Total: p.total, Took: s.Session}
	if !s.Intake.Going {
		s.Intake.Took -= s.Now.Sub(p.ended)
	}
}
