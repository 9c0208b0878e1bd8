package stages

import (
	"fmt"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/cost"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Costs is what the workers of a campaign that seeks them have in common.
type Costs struct {
	instance workspace.Instance
	target   string
	nameEdge func(uint32) string
	peaks    *cost.Peaks
}

// NewCosts goes on from those that the instance has of the same target.
func NewCosts(in workspace.Instance, target string, nameEdge func(uint32) string) *Costs {
	saved, _ := in.Costs() // one that cannot be read is found again
	known := slices.DeleteFunc(saved, func(c workspace.Cost) bool { return c.Target != target })
	return &Costs{in, target, nameEdge, cost.NewPeaks(known)}
}

// costStage tries pumps on seeds. It is its search's cost.Lab.
type costStage struct {
	*Pipeline
	op     string // for the names of its crashes
	search *cost.Search
	swept  int // the index of the last seed in nextSeed's round
	rested time.Time
	// cutAt is for the pumps of the present seed. One that repeats a reconnection would pay for a TLS handshake each time.
	cutAt int
}

func (p *Pipeline) newCostSearch(op string) *costStage {
	// A frame may be no larger than the text that opens it, and a stack has 8 MiB. So only a length that the user has chosen limits growth.
	grownLen := p.queue.MaxLen
	if grownLen == input.UsualSize {
		grownLen *= 16
	}
	s := &costStage{Pipeline: p, op: op, rested: time.Now()}
	s.search = &cost.Search{
		Lab: s, Form: p.queue.Form, MaxLen: p.queue.MaxLen, MaxGrownLen: grownLen, Rand: p.rng,
		Mutate: func(text, other []byte) []byte {
			p.mutator.Focus(text, nil)
			return p.mutator.Nudge(nil, text, other)
		},
	}
	if p.Costs != nil {
		s.search.Peaks = p.Costs.peaks
	}
	return s
}

const costOp = "costs"

func newCostStage(p *Pipeline) stage {
	if p.Costs == nil || p.Climbs {
		return nil
	}
	s := p.newCostSearch(costOp)
	return func(t *turn) error {
		if !s.clock.HasTimeToSpare() { // a burst of pumps finds the caches warm, and takes half the time
			return nil
		}
		return s.run(t)
	}
}

// run tries a few pumps on a few seeds, so that they stay a small part of the runs too. It tries more after
// a long turn, as when havoc has met a cost and most of its time goes to time-outs.
func (s *costStage) run(t *turn) (err error) {
	const fewestPumps, pumpsEach, pace = 24, 3, 4 * ms
	pumps := max(fewestPumps, int(time.Since(s.rested)/pace))
	defer func() { s.rested = time.Now() }()
	var sites []cost.Site
	for i := 0; err == nil && i < pumps && s.profiler.works() && s.clock.InBudget(); i++ {
		if i%pumpsEach == 0 {
			sites, err = s.sites(quickAncestor(s.nextSeed(t)))
		}
		if len(sites) == 0 {
			continue
		}
		var found *cost.Finding
		if found, err = s.search.Try(sites[s.rng.IntN(len(sites))]); found != nil {
			err = s.save(found)
		}
	}
	return unlessCutShort(err)
}

// nextSeed goes through those that have reached a new edge, since a costly loop is first one of those. But it
// often returns to a given seed, which is valid where most are not, and to a slow one, in which havoc may have begun a cost.
func (s *costStage) nextSeed(t *turn) *finds.Seed {
	all := s.queue.List()
	switch seed := t.seed; s.rng.IntN(8) {
	case 0:
		return seed
	case 1, 2, 3:
		return seed.FirstAncestor()
	case 4:
		const draws = 16
		for range draws {
			if other := all[s.rng.IntN(len(all))]; other.WholeTime > seed.WholeTime {
				seed = other
			}
		}
		return seed
	}
	for range all {
		if s.swept = (s.swept + 1) % len(all); all[s.swept].Pioneer {
			break
		}
	}
	return all[s.swept]
}

// quickAncestor goes back from a seed that is far slower than the given one. Its own cost would hide the repeats', and make each try dear.
func quickAncestor(seed *finds.Seed) *finds.Seed {
	const least, slowdown = ms / 4, 8
	limit := max(least, slowdown*seed.FirstAncestor().WholeTime)
	for seed.WholeTime > limit {
		seed = seed.Parent
	}
	return seed
}

func (s *costStage) sites(seed *finds.Seed) (sites []cost.Site, _ error) {
	in, err := s.queue.Read(&s.reader.other, seed)
	var parent input.Input
	if err == nil && seed.Parent != nil {
		parent, err = s.queue.Read(&s.reader.parent, seed.Parent)
	}
	if err != nil || in.Has(input.Fault) || in.Has(input.Order) { // repeats would move the call or the switch
		return nil, err
	}
	if s.Library != nil && s.op == costOp {
		in = s.Library.WithoutRepeatedLooks(in)
	}
	opened, before := s.reader.open(seed, in.Clone()), parent.Flat(nil)
	s.cutAt = s.batch.handshakes.cutAt(opened, 0) + moreHandshakes
	for _, at := range opened.sites() {
		if len(at.view.Data) > 0 && !in.Parts[at.part].Kind.IsSetting() {
			sites = append(sites, cost.Site{Seed: seed, Input: opened.in, Part: at.part, Shape: opened.views[at.part].Shape, Layer: at.n, Before: before})
		}
	}
	return sites, nil
}

func (s *costStage) Count(seed *finds.Seed, in input.Input, cycles bool) (cost.Run, error) {
	// The timed build is some ten times as slow as the fast one, and the repeats add as much again.
	const least, slowdown = 30 * ms, 100
	request := exec.Request{Inputs: []input.Input{in}, Build: abi.Timed, Want: exec.Usage, Timeout: least + min(slowdown*seed.WholeTime, time.Second), CutAt: s.cutAt}
	if cycles {
		request.Want, request.Timeout = 0, 5*request.Timeout
	}
	if _, err := s.clock.Allowed(1); err != nil {
		return cost.Run{}, err
	}
	result, response, ok := s.profiler.run(request)
	if !ok {
		return cost.Run{}, errNoLog
	}
	return cost.Run{Status: result.Status, Memory: response.Memory, Edges: slices.Clone(response.Edges)}, nil
}

func (s *costStage) Time(seed *finds.Seed, in input.Input, limit time.Duration) (cost.Run, error) {
	if _, err := s.clock.Allowed(1); err != nil {
		return cost.Run{}, err
	}
	runner := s.judge.Runner
	limit += 2 * seed.WholeTime
	result, response, err := runner.One(exec.Request{Inputs: []input.Input{in}, Want: exec.Usage, Timeout: limit, CutAt: s.cutAt})
	run := cost.Run{Status: result.Status, Duration: result.Duration, Memory: response.Memory}
	if err == nil && result.Status == exec.Crashed {
		runner.Patience = 2 * limit
		err = s.judge.Consider(finds.Finding{Input: in, From: finds.Origin{Op: s.op, Parent: seed}, Result: result})
		runner.Patience = 0
	}
	return run, err
}

func (s *costStage) save(f *cost.Finding) error {
	f.Target = s.Costs.target
	dir, err := s.queue.Archive.SaveCost(s.Costs.instance, f.Cost, f.Inputs)
	if err != nil {
		return err
	}
	how := fmt.Sprintf("as size^%.1f", f.Exponent)
	if f.Explodes() {
		how = "exponentially"
	}
	s.judge.Notef("%s grows %s at %s; `spotfuzz triage` tries the inputs in %s on the original", f.Kind, how, s.Costs.nameEdge(f.Edges[0]), dir)
	return nil
}
