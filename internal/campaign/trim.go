package campaign

import (
	"math/bits"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
)

// As in AFL, trimming cuts chunks of 1/16 of the input, then 1/32 and so on to 1/1024.
const (
	trimFirstSteps = 16
	trimLastSteps  = 1024
	trimMinChunk   = 4
	// Formats with offsets or lengths lose nothing at any size. Once a pass of
	// this many steps has cut nothing, the finer ones are skipped: 15/16 of the cost.
	trimPatience = 64
	// trimOverdraft bounds the stall that one huge or slow input can cause.
	trimOverdraft = 2 * time.Second
)

// trimStage shortens a seed, once, as far as its path stays the same.
type trimStage struct {
	clock  *clock
	queue  *queue
	runner *runner
	batch  *batch
	solver *solve.Solver
	lab    *lab
}

func newTrimStage(w *worker) stage {
	if w.config.Schedule.Climbs() {
		return nil
	}
	s := trimStage{w.clock, w.queue, w.runner, w.batch, w.solver, newLab(w, 2*trimOverdraft)}
	if switchedOff("keep") {
		s.solver = nil
	}
	if w.config.Target.Messages {
		return &trimListStage{s}
	}
	return &s
}

// remnant is what is left of a seed, not yet mended, and the parts of the seed that have gone, in order.
type remnant struct {
	data []byte
	gone []solve.Cut
}

// cut takes offsets in data.
func (r *remnant) cut(from, to int) {
	r.data = slices.Delete(r.data, from, to)
	// An earlier cut before an end moves it. One between the two is swallowed.
	first, last := 0, 0
	for ; first < len(r.gone) && r.gone[first].From <= from; first++ {
		from, to = from+r.gone[first].Len(), to+r.gone[first].Len()
	}
	for last = first; last < len(r.gone) && r.gone[last].From < to; last++ {
		to += r.gone[last].Len()
	}
	r.gone = slices.Replace(r.gone, first, last, solve.Cut{From: from, To: to})
}

func (s *trimStage) run(t *turn) error {
	if !t.owner || t.trimmed {
		return nil
	}
	if t.seed.trace == 0 { // the executor does not tell paths apart
		t.trimmed = true
		return nil
	}
	r := &remnant{data: slices.Clone(t.data)}
	size := 1 << bits.Len(uint(len(t.data)))
	for steps := trimFirstSteps; steps <= trimLastSteps; steps *= 2 {
		before, chunk := len(r.data), max(size/steps, trimMinChunk)
		if err := s.pass(t, r, chunk); err != nil {
			return err
		}
		if chunk == trimMinChunk || len(r.data) == before && steps >= trimPatience {
			break
		}
	}
	t.trimmed = true
	data, err := s.keepCompared(t, r)
	if err != nil || len(data) == len(t.data) {
		return err
	}
	data, err = s.batch.fixups.finish(t.view.Mend(data, shape.Follow))
	if err != nil || len(data) >= len(t.data) {
		return err
	}
	return s.adopt(t, data)
}

// pass removes each chunk that can go, but the first.
func (s *trimStage) pass(t *turn, r *remnant, chunk int) error {
	// A cut spoils the rest of its batch, so batches grow only while none succeeds.
	for at, ahead := chunk, 4; at < len(r.data) && s.clock.balance() > -trimOverdraft; {
		s.batch.reset(ahead, t.seed.runTime)
		for pos := at; pos < len(r.data) && !s.batch.full(); pos += chunk {
			shorter := append(append(s.batch.room(), r.data[:pos]...), r.data[min(pos+chunk, len(r.data)):]...)
			shorter, err := s.batch.fixups.finish(t.view.Mend(shorter, shape.Follow))
			if err != nil {
				return err
			}
			s.batch.add(shorter, 0)
		}
		results, err := s.batch.try(origin{op: "trim", parent: t.seed})
		if err != nil {
			return err
		}
		same := slices.IndexFunc(results, func(r exec.Result) bool { return r.Status == exec.Exited && r.Path == t.seed.trace })
		if same < 0 {
			at, ahead = at+len(results)*chunk, 2*len(results)
			continue
		}
		at, ahead = at+same*chunk, 2
		r.cut(at, min(at+chunk, len(r.data)))
	}
	return nil
}

// keepCompared undoes the cuts that take or move bytes which an unpassed comparison reads.
func (s *trimStage) keepCompared(t *turn, r *remnant) ([]byte, error) {
	if len(r.gone) == 0 || s.solver == nil || !s.lab.logger.works() {
		return r.data, nil
	}
	end, undone, err := s.solver.ReadEnd(s.lab.on(t.seed, t.view), t.data, r.gone)
	if err != nil || undone == 0 {
		return r.data, unlessCutShort(err)
	}
	return slices.Concat(t.data[:end], r.data[end-undone:]), nil
}

// adopt overwrites a saved input, so it first makes sure that nothing is lost.
func (s *trimStage) adopt(t *turn, data []byte) error {
	long, err := s.runner.trace(t.data)
	if err != nil {
		return err
	}
	short, err := s.runner.trace(data)
	if err != nil {
		return err
	}
	if !sameEnding(long, short) || len(s.queue.reached.differences(long.Hits, short.Hits)) > 0 {
		return nil
	}
	inherited := t.view.Inherit(data)
	if len(inherited.Fields) < len(t.view.Shape.Fields) {
		t.known.Done &^= learned // some may only have been lost sight of
	}
	t.data = data
	t.setShape(inherited)
	return s.queue.replace(t.seed, data)
}
