package cost

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

var file = input.Form{Kind: input.File}

// model is a program that takes an edge for each byte, and does more for its n stars. Each step takes a nanosecond.
type model struct {
	// Each may be nil. library is steps that take no edge.
	steps, library, memory, depth func(n float64) float64
	overflows, profiles           int
}

func (m *model) run(in input.Input, limit time.Duration) Run {
	data := in.Parts[0].Data
	n := bytes.Count(data, []byte("*"))
	of := func(f func(float64) float64) uint64 {
		if f == nil {
			return 0
		}
		return uint64(min(f(float64(n)), 1e15))
	}
	r := Run{Memory: int64(of(m.memory)), Edges: []exec.EdgeTime{
		{Edge: 1, Count: uint64(len(data)), Cycles: uint64(len(data))},
		{Edge: 2, Count: uint64(n), Cycles: uint64(n) + of(m.library) + of(m.memory)/4, Depth: of(m.depth)},
		{Edge: 3, Count: 1 + of(m.steps), Cycles: 1 + of(m.steps)},
	}}
	for _, e := range r.Edges {
		r.Duration += time.Duration(e.Cycles)
	}
	if r.Duration > limit {
		r.Status = exec.TimedOut
	} else if of(m.depth) > usualStack {
		r.Status = exec.Crashed
		m.overflows++
	}
	return r
}

func (m *model) Count(_ *finds.Seed, in input.Input, timed bool) (Run, error) {
	if timed {
		m.profiles++
	}
	return m.run(in, 30*time.Millisecond), nil
}

func (m *model) Time(_ *finds.Seed, in input.Input, limit time.Duration) (Run, error) {
	return m.run(in, limit), nil
}

func newSearch(lab Lab, seed uint64) *Search {
	return &Search{
		Lab: lab, Peaks: NewPeaks(nil), Form: file, MaxLen: input.UsualSize, MaxGrownLen: input.UsualSize, Rand: rand.New(rand.NewPCG(seed, 0)),
		Mutate: func(text, other []byte) []byte { return slices.Concat(text, other[:1]) },
	}
}

// findings tries a pump that repeats a star, as often as it takes for the waiting ones to be timed.
func findings(t *testing.T, m *model, known ...workspace.Cost) (all []*Finding) {
	s := newSearch(m, 1)
	s.Peaks = NewPeaks(known)
	for range 30 {
		p := &Pump{Site: Site{Input: file.Of([]byte("*"))}, repeats: []repeat{{text: []byte("*")}}}
		found, err := s.try(p)
		if len(s.waiting) > 0 {
			s.credit = mostCredit
			found, err = s.Try(Site{})
		}
		if err != nil {
			t.Fatal(err)
		} else if found != nil {
			all = append(all, found)
		}
	}
	return all
}

func TestEachCostIsFoundOnce(t *testing.T) {
	square := func(n float64) float64 { return n * n / 2 }
	for name, c := range map[string]struct {
		model
		kind        string
		least, most float64
		counted     bool
	}{
		"square":       {model{steps: square}, "time", 1.95, 2.05, true},
		"cube":         {model{steps: func(n float64) float64 { return n * n * n / 6 }}, "time", 2.9, 3.1, true},
		"memmove":      {model{library: func(n float64) float64 { return square(n) / 64 }}, "time", 1.9, 2.1, false},
		"backtracking": {model{steps: func(n float64) float64 { return math.Pow(1.6, n) }}, "time", explosive, 30, true},
		"depth limit":  {model{steps: func(n float64) float64 { return math.Exp2(n/2-20) * min(max(200-n, 0), 1) }}, "time", explosive, 60, true},
		"late burst":   {model{steps: func(n float64) float64 { return math.Exp2(n / 200) }}, "time", explosive, 30, true},
		"doubling":     {model{memory: math.Exp2}, "memory", explosive, 30, false},
	} {
		all := findings(t, &c.model)
		if len(all) != 1 {
			t.Errorf("%s has %d findings", name, len(all))
			continue
		}
		f := all[0]
		if f.Kind != c.kind || f.Exponent < c.least || f.Exponent > c.most || f.Counted != c.counted {
			t.Errorf("%s: %+v", name, f.Cost)
		}
		if last := c.run(f.Inputs[len(f.Inputs)-1], time.Hour); last.Duration < 2*time.Second && last.Memory < 1<<30 {
			t.Errorf("%s: the last input takes %v and %d bytes", name, last.Duration, last.Memory)
		}
	}
}

func TestASquareHidesNoExplosionInItsLoop(t *testing.T) {
	m := &model{steps: math.Exp2}
	for exponent, want := range map[float64]int{2: 1, 20: 0} {
		if all := findings(t, m, workspace.Cost{Exponent: exponent, Edges: []uint32{3}}); len(all) != want {
			t.Errorf("%d findings after one of exponent %v", len(all), exponent)
		}
	}
}

func TestWhatIsNoCost(t *testing.T) {
	for name, m := range map[string]*model{
		"sorting":            {steps: func(n float64) float64 { return 50 * n * math.Log2(n+1) }},
		"capped loop":        {steps: func(n float64) float64 { return n * min(n, 3000) }},
		"slower capped loop": {steps: func(n float64) float64 { return 6 * n * min(n, 2000) }},
		"large frames":       {steps: func(n float64) float64 { return n * 1e5 }, memory: func(n float64) float64 { return n * 1e5 }},
		"a number":           {memory: func(n float64) float64 { return math.Pow(10, n) }},
		"capped depth":       {depth: func(n float64) float64 { return 100 * min(n, 5000) }},
	} {
		if all := findings(t, m); len(all) > 0 || m.overflows > 0 {
			t.Errorf("%s has %d findings and %d overflows", name, len(all), m.overflows)
		}
	}
}

func TestPageFaultsAreNotProfiled(t *testing.T) {
	m := &model{library: func(n float64) float64 { return n * min(n/2, 3000) }, memory: func(n float64) float64 { return n * 2000 }}
	if all := findings(t, m); len(all) > 0 || m.profiles > 0 {
		t.Errorf("%d findings and %d profiles", len(all), m.profiles)
	}
}

func TestRecursionIsGrownUntilTheStackRunsOut(t *testing.T) {
	m := &model{depth: func(n float64) float64 { return 32 * n }}
	if findings(t, m); m.overflows == 0 {
		t.Error("it never does")
	}
}
