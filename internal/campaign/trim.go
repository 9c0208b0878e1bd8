package campaign

import (
	"math/bits"
	"slices"
	"time"

	"spotfuzz/exec"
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
}

func newTrimStage(w *worker) stage {
	if w.config.Schedule.Climbs() {
		return nil
	}
	s := trimStage{w.clock, w.queue, w.runner, w.batch}
	if w.config.Target.Messages {
		return &trimListStage{s}
	}
	return &s
}

func (s *trimStage) run(t *turn) error {
	if !t.owner || t.trimmed {
		return nil
	}
	if t.seed.trace == 0 { // the executor does not tell paths apart
		t.trimmed = true
		return nil
	}
	data := slices.Clone(t.data)
	size := 1 << bits.Len(uint(len(data)))
	for steps := trimFirstSteps; steps <= trimLastSteps; steps *= 2 {
		before, chunk := len(data), max(size/steps, trimMinChunk)
		var err error
		data, err = s.pass(t, data, chunk)
		if err != nil {
			return err
		}
		if chunk == trimMinChunk || len(data) == before && steps >= trimPatience {
			break
		}
	}
	t.trimmed = true
	if len(data) == len(t.data) {
		return nil
	}
	return s.adopt(t, data)
}

// pass removes each chunk that can go, but the first.
func (s *trimStage) pass(t *turn, data []byte, chunk int) ([]byte, error) {
	// A cut spoils the rest of its batch, so batches grow only while none succeeds.
	for at, ahead := chunk, 4; at < len(data) && s.clock.balance() > -trimOverdraft; {
		s.batch.reset(ahead, t.seed.runTime)
		for pos := at; pos < len(data) && !s.batch.full(); pos += chunk {
			shorter := append(append(s.batch.room(), data[:pos]...), data[min(pos+chunk, len(data)):]...)
			if err := s.batch.addMutant(shorter, 0); err != nil {
				return nil, err
			}
		}
		results, err := s.batch.try(origin{op: "trim", parent: t.seed})
		if err != nil {
			return nil, err
		}
		same := slices.IndexFunc(results, func(r exec.Result) bool { return r.Status == exec.Exited && r.Path == t.seed.trace })
		if same < 0 {
			at, ahead = at+len(results)*chunk, 2*len(results)
			continue
		}
		data = append(data[:0], s.batch.inputs[same]...)
		at, ahead = at+same*chunk, 2
	}
	return data, nil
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
	t.data = data
	return s.queue.replace(t.seed, data)
}
