package campaign

import (
	"sync"
	"time"
)

// IntakeStatus is how far a session is with the seeds and the saved inputs, which come before any mutant.
type IntakeStatus struct {
	Going       bool
	Done, Total int
	// Took is the session's age when that ended, or now.
	Took time.Duration
}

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
func (p *intakeProgress) report(s *Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Intake = IntakeStatus{Going: p.ended.IsZero(), Done: p.done, Total: p.total, Took: s.Session}
	if !s.Intake.Going {
		s.Intake.Took -= s.Now.Sub(p.ended)
	}
}
