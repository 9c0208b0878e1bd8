package cost

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/input"
)

// Run is what one input has cost. Its Edges are the caller's to keep. A run that was cut short has them too.
type Run struct {
	Status   exec.Status
	Duration time.Duration
	Memory   int64
	Edges    []exec.EdgeTime
}

// Lab runs the inputs that are made of a seed.
type Lab interface {
	// Count runs the timed build, which has cycles only if timed is set.
	Count(seed *finds.Seed, in input.Input, timed bool) (Run, error)
	// Time runs the fast build for at most limit more than the seed takes, and deals with a crash.
	Time(seed *finds.Seed, in input.Input, limit time.Duration) (Run, error)
}

// Search is one worker's.
type Search struct {
	Lab   Lab
	Peaks *Peaks
	Form  input.Form
	// MaxLen is the longest input. One that shows a finding, or exhausts the stack, may have MaxGrownLen.
	MaxLen, MaxGrownLen int
	Rand                *rand.Rand
	// Mutate returns a copy of text with a small change, which may borrow from other.
	Mutate func(text, other []byte) []byte

	tools shape.Tools
	// waiting has pumps whose counts grow no faster than their length. Their time is tried in turn, while there is credit.
	waiting []*Pump
	credit  time.Duration
}

const (
	// fewestRepeats make a square six times a line.
	fewestRepeats = 12
	// mostCredit is enough to time a few pumps.
	mostCredit = 10 * time.Millisecond
)

// Try tries a new pump at a site, or a variant of a peak's holder, or times one that waits. It seldom has a finding.
func (s *Search) Try(site Site) (*Finding, error) {
	began := time.Now()
	if len(s.waiting) > 0 && s.credit > 0 {
		// Timing a pump takes as long as counting dozens, and gets a quarter of the time.
		defer func() { s.credit -= 3 * time.Since(began) }()
		i := s.Rand.IntN(len(s.waiting))
		p := s.waiting[i]
		s.waiting = slices.Delete(s.waiting, i, i+1)
		return s.grow(p, 4*p.firstSize(s.Form), 1)
	}
	defer func() { s.credit = min(s.credit+time.Since(began), mostCredit) }()
	if holder := s.Peaks.pick(s.Rand); holder != nil && s.oneIn(3) {
		return s.try(s.vary(holder))
	}
	return s.try(s.newPump(site))
}

// firstSize is how many repeats a pump's first run usually has, which is a few hundred bytes.
func (p *Pump) firstSize(form input.Form) int { return max(fewestRepeats, 256/p.unit(form)) }

// build keeps to a length, which a size that widens or an encoding could pass.
func (s *Search) build(p *Pump, n, maxLen int) input.Input {
	return s.Form.Cut(p.build(&s.tools, n), maxLen)
}

func (s *Search) count(p *Pump, n int, timed bool) (Run, error) {
	return s.Lab.Count(p.Seed, s.build(p, n, s.MaxLen), timed)
}

func (s *Search) try(p *Pump) (*Finding, error) {
	n := p.firstSize(s.Form)
	if s.oneIn(4) { // what doubles may soon overflow, or be refused
		n = fewestRepeats + s.Rand.IntN(2*fewestRepeats)
	}
	if n > p.most(s.Form, s.MaxLen) {
		return nil, nil
	}
	in := s.build(p, n, s.MaxLen)
	full, err := s.Lab.Count(p.Seed, in, false)
	switch {
	case err != nil:
		return nil, err
	case full.Status == exec.Crashed:
		_, err = s.Lab.Time(p.Seed, in, timeLimit)
		return nil, err
	case full.Status == exec.TimedOut:
		return s.growFromOne(p, full)
	}
	raised := s.Peaks.offer(p, full.readings(s.Form.Size(in)))
	half, err := s.count(p, n/2, false)
	if err == nil && half.Status == exec.TimedOut { // the program refuses more than some repeats
		return s.growFromOne(p, half)
	} else if err != nil || half.Status != exec.Exited {
		return nil, err
	}
	if crashed, err := s.deepen(p, n, half, full); crashed || err != nil {
		return nil, err
	}
	if exponent := s.steepest(n, half, full); exponent >= steep {
		return s.grow(p, n, exponent)
	} else if exponent > 0 && (raised || len(s.waiting) == 0) { // one that holds no peak may still go further than the holder
		s.waiting = append(s.waiting, p)
	}
	return nil, nil
}

// steepest is the exponent of the busiest edge that grows steeply from half of n repeats to n, or that of
// the memory. It is 1 if neither does, and 0 if that edge is not to be tried now.
func (s *Search) steepest(n int, half, full Run) float64 {
	var busiest exec.EdgeTime
	exponent := 1.0
	for before, e := range common(half.Edges, full.Edges) {
		if own := slope(point{n / 2, float64(before.Count)}, point{n, float64(e.Count)}); own >= steep && e.Count > max(busiest.Count, 2*uint64(n)) {
			busiest, exponent = e, own
		}
	}
	if full.Memory >= leastMemory {
		exponent = max(exponent, slope(point{n / 2, float64(max(half.Memory, leastMemory/4))}, point{n, float64(full.Memory)}))
	}
	if busiest.Count > 0 {
		if _, granted := s.Peaks.claim(growthOf(count, busiest.Edge, exponent), s.Rand); !granted {
			return 0
		}
	}
	return exponent
}

// growFromOne is for a pump whose first run was cut short. It may explode, or only hang.
func (s *Search) growFromOne(p *Pump, cut Run) (*Finding, error) {
	const spinning = 50_000 // traversals, or a few milliseconds. With fewer, the time has gone to a library or the kernel.
	if e := hottest(cut.Edges, byCount); e.Count > spinning {
		if _, granted := s.Peaks.claim(reading{count | explosion, e.Edge}, s.Rand); !granted {
			return nil, nil
		}
	}
	return s.grow(p, 2, 2*explosive)
}

func byCount(e exec.EdgeTime) uint64  { return e.Count }
func byCycles(e exec.EdgeTime) uint64 { return e.Cycles }

func hottest(edges []exec.EdgeTime, by func(exec.EdgeTime) uint64) exec.EdgeTime {
	if len(edges) == 0 {
		return exec.EdgeTime{}
	}
	return slices.MaxFunc(edges, func(a, b exec.EdgeTime) int { return cmp.Compare(by(a), by(b)) })
}

// common yields the edges that two runs share.
func common(a, b []exec.EdgeTime) iter.Seq2[exec.EdgeTime, exec.EdgeTime] {
	return func(yield func(_, _ exec.EdgeTime) bool) {
		for _, e := range b {
			for len(a) > 0 && a[0].Edge < e.Edge {
				a = a[1:]
			}
			if len(a) > 0 && a[0].Edge == e.Edge && !yield(a[0], e) {
				return
			}
		}
	}
}
