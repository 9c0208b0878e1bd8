package cost

import (
	"math"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// Finding is a cost, with an input for each of its Repeats. The first of its Edges is the hottest.
type Finding struct {
	workspace.Cost
	Inputs []input.Input
}

// Explodes reports whether it grows exponentially.
func (f *Finding) Explodes() bool { return f.Exponent > explosive }

// scale says what the inputs of a finding are expected to cost: from least to most. The longest usual input must cost enough.
type scale struct{ least, enough, most float64 }

var (
	// The original may be 50 times as fast as a checked build on a busy machine, or somewhat slower than the fast one.
	timeScale = scale{0.03, 0.25, 160}
	// A program may touch only a part of what it maps.
	memoryScale = scale{6 << 20, 256 << 20, 2 << 30}
)

// conclude returns the finding of a growth that has ended, if there is one.
func (g *growth) conclude() (*Finding, error) {
	f, c, s := &Finding{Cost: workspace.Cost{Kind: workspace.TimeCost}}, g.time, timeScale
	// Memory that is touched takes time too, and may reach that cap first.
	isClear := g.memory.exponent() > explosive || g.memory.exponent() >= steep && g.memory.top().cost >= memoryCap/4
	if isClear && g.memory.at(g.most) >= memoryScale.enough {
		f.Kind, c, s = workspace.MemoryCost, g.memory, memoryScale
	}
	if f.Exponent = c.exponent(); g.cause == nil || f.Exponent < steep || g.isNumber(c) {
		return nil, nil
	}
	f.Edges = g.cause.edges
	// Counts that disagree with the time are those of another loop.
	if f.Counted = f.Kind == workspace.TimeCost && math.Abs(g.cause.exponent-f.Exponent) < f.Exponent/3; f.Counted {
		f.Exponent = g.cause.exponent
	}
	err := g.simplify(f.Edges[0], f.Counted && c.at(g.most) < s.most)
	if err != nil || c.at(g.most) < s.enough {
		return nil, err
	}
	if f.Kind == workspace.TimeCost && !f.Explodes() {
		if stays, err := g.staysSteep(); !stays {
			return nil, err
		}
	}
	if !g.Peaks.explain(f.Cost) {
		return nil, nil
	}
	f.Repeats = g.sizes(c, s)
	for _, n := range f.Repeats {
		f.Inputs = append(f.Inputs, g.build(g.pump, n, g.MaxGrownLen))
	}
	return f, nil
}

// staysSteep makes one run past the cap, since the last step may have spanned the bend of a capped loop.
func (g *growth) staysSteep() (bool, error) {
	const square = 1.8 // a step that ends well past the cap with this has not
	top := g.time.top()
	if 2*top.n > g.most || top.cost >= 2*timeCap && g.time.exponent() >= square {
		return true, nil
	}
	run, err := g.Lab.Time(g.pump.Seed, g.build(g.pump, 2*top.n, g.MaxLen), seconds(3*top.cost)+g.floor.Duration)
	return err == nil && (run.Status == exec.TimedOut || slope(top, point{2 * top.n, (run.Duration - g.floor.Duration).Seconds()}) >= steep), err
}

// sizes has one repeat, and then those that are expected to cost four times as much as the one before.
func (g *growth) sizes(c curve, s scale) []int {
	// The longest input may fall just short of a second.
	top := g.most
	for range 2 {
		if c.at(top) < s.most && 2*top <= g.pump.most(g.Form, g.MaxGrownLen) {
			top *= 2
		}
	}
	var sizes []int
	for cost := min(s.most, c.at(top)); cost >= s.least; cost /= 4 {
		sizes = append(sizes, min(c.reach(cost), top))
	}
	sizes = append(sizes, 1)
	slices.Reverse(sizes)
	return slices.Compact(sizes)
}

// isNumber reports whether the repeats only lengthen a number. Each digit then multiplies the cost by 8 or more,
// where a byte that is tried in two or three ways multiplies it by that.
func (g *growth) isNumber(c curve) bool {
	const leastBase = 5
	shortest := g.pump.repeats[0].size()
	for _, r := range g.pump.repeats {
		shortest = min(shortest, r.size())
	}
	return c.rate() >= float64(shortest)*math.Log(leastBase)
}
