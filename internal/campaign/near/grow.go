package near

import (
	"cmp"
	"math"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/cost"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

const (
	// firstRepeats fill two bytes of a table of bits. Each step has at most stride times as many as the last.
	firstRepeats, stride = 16, 8
	// Growth counts as one try for each tryTime that it takes, so the many pumps that soon stop do not use up a goal's.
	tryTime = 25 * time.Millisecond
	// A goal that the longest input has not made overflow has had so many more tries.
	spentTries = 16
	// leapTime is for a run that is too slow to be measured. Looking up each of some thousand records among the others takes a part of it.
	leapTime = 500 * time.Millisecond
)

// line is a goal whose room falls with each repeat, by slope.
type line struct {
	goal
	room  int64
	slope float64
}

// growth follows all the goals that one pump moves.
type growth struct {
	*Search
	pump  *cost.Pump
	lines []line
	// in has n repeats, and is the last input that has moved them.
	in input.Input
	n  int
}

// tryPump tries a new one. If that moves a goal but soon stops, the program may want its copies to differ.
func (s *Search) tryPump(site cost.Site, before rooms) error {
	const mostCounters = 8
	first := s.Pumps.TablePump(site)
	for i, pump := 0, first; i <= mostCounters; i, pump = i+1, s.Pumps.Recounted(first) {
		g := &growth{Search: s, pump: pump}
		err := g.run(before)
		if g.recordNearest(site); err != nil || i == 0 && !g.deservesCounters() || g.n > firstRepeats*stride*stride {
			return err
		}
	}
	return nil
}

// deservesCounters reports whether the pump has stopped after its first run. The same goals do so ever less often, since most have a limit.
func (g *growth) deservesCounters() bool {
	const sureTimes = 4
	return g.n == firstRepeats && slices.ContainsFunc(g.lines, func(l line) bool {
		t := g.track(l.goal)
		t.recounts++
		return g.Rand.IntN(t.recounts) < sureTimes
	})
}

func (g *growth) run(before rooms) error {
	const mostSteps, mostRefusals = 16, 4
	refusals, refused := 0, math.MaxInt
	for n, steps := firstRepeats, 0; n > g.n && steps < mostSteps && refusals <= mostRefusals; steps++ {
		in, most := g.Pumps.Repeated(g.pump, n)
		began := time.Now()
		status, extents, err := g.Lab.Measure(g.pump.Seed, in, abi.Extent{})
		switch g.charge(began); {
		case err != nil:
			return err
		case status == exec.Crashed:
			g.countTries(1)
			return nil
		case status == exec.TimedOut:
			return g.leap(n, most)
		}
		if lines, seen := g.fallen(before, extents, n); len(lines) > 0 {
			g.lines, g.in, g.n, before = lines, in, n, rooms{}
			for _, l := range lines {
				before[l.goal] = l.room
			}
		} else if seen || g.n <= firstRepeats {
			return nil
		} else { // the input may be too long as a whole, and one that is shorter still long enough
			refused, refusals = n, refusals+1
		}
		if g.n >= most { // so they are likely to follow any input's length
			g.countTries(spentTries)
		}
		if n = min(g.n*stride, g.needed(), most); n >= refused {
			n = (g.n + refused) / 2
		}
	}
	return nil
}

// fallen returns the goals that n repeats have left less room, and at first only those that are due.
// Seen says that some other has just as much as before.
func (g *growth) fallen(before rooms, extents []abi.Extent, n int) (lines []line, seen bool) {
	for _, e := range extents {
		for _, goal := range goalsOf(e) {
			was, found := before[goal]
			if room := goal.room(e); found && room < was && (g.n > 0 || g.isDue(g.track(goal).growths)) {
				lines = append(lines, line{goal, room, float64(was-room) / float64(n-g.n)})
			} else if found && room == was {
				seen = true
			}
		}
	}
	return lines, seen
}

// needed is the fewest repeats that should make one of the goals overflow. A program may refuse even one more.
func (g *growth) needed() int {
	fewest := math.MaxInt32
	for _, l := range g.lines {
		if l.size > 0 {
			fewest = min(fewest, g.n+1+int(float64(l.room)/l.slope))
		}
	}
	return fewest
}

func (g *growth) countTries(tries float64) {
	for _, l := range g.lines {
		g.track(l.goal).growths += tries
	}
}

func (g *growth) charge(began time.Time) { g.countTries(float64(time.Since(began)) / float64(tryTime)) }

// leap goes on without measuring, from n repeats that were too slow for that.
func (g *growth) leap(n, most int) error {
	defer g.charge(time.Now())
	for last := min(g.needed(), most); g.n > 0; n = min(n*stride/2, last) {
		in, _ := g.Pumps.Repeated(g.pump, n)
		if run, err := g.Lab.Time(g.pump.Seed, in, leapTime); err != nil || run.Status != exec.Exited || n >= last {
			return err
		}
	}
	return nil
}

func (g *growth) recordNearest(from cost.Site) {
	if len(g.lines) > 0 {
		l := slices.MinFunc(g.lines, func(a, b line) int { return cmp.Compare(float64(a.room)/a.slope, float64(b.room)/b.slope) })
		g.record(l.goal, l.room, from, g.in)
	}
}
