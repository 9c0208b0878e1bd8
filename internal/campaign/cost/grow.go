package cost

import (
	"math"
	"time"

	"spotfuzz/exec"
)

const (
	// Growth stops at these caps, in seconds and bytes, or when a run takes timeLimit. They cost a campaign little, and
	// lie past the bend of a loop that is capped at some thousand turns.
	timeCap, memoryCap = 0.05, 48 << 20
	timeLimit          = 250 * time.Millisecond
	// Less than these is noise: of the clock, and of an allocator that maps memory in steps.
	leastTime, leastMemory = 100e-6, 1 << 20
	// bending is the exponent of a time in which a square is beginning to show beside a line.
	bending = 1.3
	// A square that takes a second in the longest input takes a millisecond in this part of it.
	telling = 32
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// growth times one pump with ever more repeats.
type growth struct {
	*Search
	pump *Pump
	most int
	// floor is the run with one repeat, which the curves leave out.
	floor        Run
	time, memory curve
	// cause is nil until the growth is steep.
	cause *cause
	// counted says that exact counts grow steeply, as far as they are known.
	counted bool
}

// grow begins with n repeats, and a guess at the exponent.
func (s *Search) grow(p *Pump, n int, exponent float64) (*Finding, error) {
	const mostCuts = 5
	g := &growth{Search: s, pump: p, most: p.most(s.Form, s.MaxLen), counted: exponent >= steep}
	var err error
	if g.floor, err = g.run(1, timeLimit/10, func(Run) bool { return true }); err != nil || g.floor.Status != exec.Exited {
		return nil, err
	}
	for last, cuts, most := 1, 0, g.most; last < most && cuts < mostCuts; {
		if cuts > 0 { // the exponent so far has been wrong, so the rest is bisected
			n = min(n, int(math.Sqrt(float64(last)*float64(most))))
		}
		n = min(max(n, last+1), most)
		status, err := g.measure(n)
		if err != nil || status == exec.Crashed {
			return nil, err
		}
		if status == exec.TimedOut {
			most, cuts = n-1, cuts+1
			continue
		}
		if goOn, err := g.isWorthMore(n); !goOn {
			return nil, err
		}
		left := min(timeCap/g.time.top().cost, memoryCap/g.memory.top().cost)
		if left <= 1.5 {
			break
		}
		if measured := max(g.time.exponent(), g.memory.exponent()); measured != 0 {
			exponent = max(measured, 1)
		}
		// A step aims at the cap, and at 4 to 16 times the cost.
		last, n = n, int(float64(n)*min(math.Pow(min(max(left, 4), 16), 1/exponent), 4))
		if 2*last <= g.most/telling {
			n = min(n, g.most/telling)
		}
	}
	return g.conclude()
}

// run takes the quicker of two runs if it doubts the first, which may have been preempted or have met new pages.
func (g *growth) run(n int, limit time.Duration, doubts func(Run) bool) (Run, error) {
	in := g.build(g.pump, n, g.MaxLen)
	first, err := g.Lab.Time(g.pump.Seed, in, limit)
	if err != nil || first.Status != exec.Exited || !doubts(first) {
		return first, err
	}
	second, err := g.Lab.Time(g.pump.Seed, in, limit)
	if second.Status == exec.Exited {
		first.Duration = min(first.Duration, second.Duration)
	}
	return first, err
}

// measure adds a point to the curves.
func (g *growth) measure(n int) (exec.Status, error) {
	timeWith := func(r Run) curve {
		if took := (r.Duration - g.floor.Duration).Seconds(); took >= max(leastTime, g.floor.Duration.Seconds()/2) {
			return append(g.time, point{n, took})
		}
		return nil // and what came before was noise
	}
	// A cube's step is the dearest that is meant. One that takes longer has exploded, and is best cut early.
	const dearestStep = 64
	limit := min(seconds(max(dearestStep*g.time.top().cost, timeCap)), timeLimit)
	run, err := g.run(n, limit, func(r Run) bool {
		const agreement = 0.3 // between two exponents, which is a quarter of the time over a doubling
		c := timeWith(r)
		isExpected := g.cause != nil && math.Abs(c.exponent()-g.time.exponent()) < agreement
		return c != nil && (c.exponent() == 0 || c.exponent() >= bending) && r.Memory < memoryCap && !isExpected
	})
	if err != nil || run.Status != exec.Exited {
		return run.Status, err
	}
	if g.time = timeWith(run); run.Memory-g.floor.Memory >= leastMemory {
		g.memory = append(g.memory, point{n, float64(run.Memory - g.floor.Memory)})
	} else {
		g.memory = nil
	}
	return run.Status, nil
}

// isWorthMore follows the run with n repeats.
func (g *growth) isWorthMore(n int) (bool, error) {
	// A line that has taken straightTime would hide any bend for long.
	const profiledTime, straightTime = 1.5e-3, 4e-3
	if (n >= g.most/telling || g.time.top().cost >= straightTime) && g.memory.exponent() < steep && !g.bends() {
		return false, nil
	}
	switch {
	case g.onlyAllocates():
		return false, nil
	case g.cause != nil:
		return max(g.time.exponent(), g.memory.exponent()) >= steep, nil
	case g.time.exponent() >= steep && g.time.top().cost >= profiledTime:
		return g.attribute(g.time, g.time.reach(profiledTime)) // the timed build may take 30 times as long
	case g.memory.exponent() >= steep && g.memory.top().cost >= memoryCap/4:
		return g.attribute(g.memory, n)
	}
	return true, nil
}

// onlyAllocates reports whether new pages explain the time. It then bends as a square's does, where the memory outgrows the snapshot and the caches.
func (g *growth) onlyAllocates() bool {
	const perByte = 5e-9 // seconds; cmark takes 2 to 4 ns for each byte of its tree
	exponent := g.memory.exponent()
	return !g.counted && exponent != 0 && exponent < steep && g.time.top().cost < perByte*g.memory.top().cost
}

// bends reports whether the time may yet be enough in the longest input. One point has no slope, and so may.
func (g *growth) bends() bool {
	top, exponent := g.time.top(), g.time.exponent()
	if exponent > 2 {
		return g.time.at(g.most) >= timeScale.enough
	}
	share := float64(top.n) / float64(g.most)
	return top.cost > timeScale.enough*share*share && (exponent == 0 || exponent >= bending)
}
