package calls

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// DiscoverDespiteCrashes is Discover for samples that may have a bug's trigger. A parser that they crash would be taken
// for one that is called wrongly. So if a crash has reached far more than any list, it starts again from data that survives.
func (l *Library) DiscoverDespiteCrashes(lab Lab, recorded calllist.List, samples [][]byte, limit time.Duration) error {
	var deepest input.Input
	most, watched := 0, lab
	watched.Run = func(request exec.Request) (exec.Response, error) {
		response, err := lab.Run(request)
		if in, r := request.Inputs[0], response.Last(); r.Status == exec.Crashed && len(r.Hits) > most && slices.ContainsFunc(samples, func(sample []byte) bool {
			return bytes.Equal(sample, in.Parts[len(in.Parts)-1].Data)
		}) {
			deepest, most = in, len(r.Hits)
		}
		return response, err
	}
	err := l.Discover(watched, recorded, samples, limit)
	if err != nil && !errors.Is(err, ErrNoTaker) {
		return err
	}
	e, found, best := newExplorer(l, lab, rand.New(rand.NewPCG(0, 0))), l.Lists, 0
	for _, f := range found {
		best = max(best, len(e.try(flatten(f.List, 0), f.Data).edges))
	}
	if most <= 2*best {
		return err
	}
	harmless := e.bestSurvivor(deepest, samples, 2*best)
	if len(harmless) == 0 {
		return err
	}
	if l.Lists = nil; l.Discover(lab, recorded, [][]byte{harmless}, limit) != nil {
		l.Lists = found
		return err
	}
	return nil
}

// bestSurvivor returns the sample, or the data much like an input's, that survives its calls with most edges. It must have more than a bar.
func (e *explorer) bestSurvivor(in input.Input, samples [][]byte, bar int) (best []byte) {
	t := &trial{explorer: e, build: abi.Fast}
	t.plan, t.data = e.planOf(in)
	t.crash = t.run(t.plan, t.data)
	for _, data := range slices.Concat(samples, t.neighbours().survivors, cutsOf(t.data)) {
		if end := t.run(t.plan, data); end.exits && len(end.edges) > bar {
			best, bar = data, len(end.edges)
		}
	}
	return best
}
