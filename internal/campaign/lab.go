package campaign

import (
	"errors"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/abi"
)

// errOverdrawn ends an experiment that has taken too much of its stage's time.
var errOverdrawn = errors.New("the stage is out of time")

// lab runs experiments on one view of a seed: its bytes, or the plain bytes of a
// span within it. It mends and packs each into a whole input. It is a solve.Target.
type lab struct {
	clock  *clock
	judge  *judge
	logger *logger
	fixups *fixups
	// overdraft bounds the stall that one slow seed can cause.
	overdraft time.Duration

	seed *seed
	view *shape.View
	// mended says that the inputs need only be packed.
	mended bool
	// steady is for experiments that need many bytes to be free of the path.
	steady bool

	*spare
	results []exec.Result
}

func newLab(w *worker, overdraft time.Duration) *lab {
	w.batch.allocate()
	return &lab{clock: w.clock, judge: w.judge, logger: w.logger, fixups: w.fixups, overdraft: overdraft, spare: &w.batch.spare}
}

// on sets what the next experiments are on.
func (l *lab) on(s *seed, view *shape.View) *lab {
	l.seed, l.view = s, view
	return l
}

// unlessCutShort drops the errors that end only an experiment, and not the campaign.
func unlessCutShort(err error) error {
	if errors.Is(err, errOverdrawn) || errors.Is(err, errNoLog) {
		return nil
	}
	return err
}

// build writes over dst the whole input that has data in the view's place.
func (l *lab) build(dst, data []byte, how shape.Mending) ([]byte, error) {
	if l.clock.balance() < -l.overdraft && l.clock.doing.budget != (budget{}) {
		return nil, errOverdrawn
	}
	data = append(dst[:0], data...)
	if !l.mended {
		data = l.view.Mend(data, how)
	}
	if l.steady {
		return l.fixups.finish(l.view.PackSteadily(data))
	}
	return l.fixups.finish(l.view.Pack(data))
}

func (l *lab) Mends(at int) bool { return l.view.Shape.SumAt(at) }

func (l *lab) Log(data []byte) (_ []abi.Compare, _ []abi.CompareArgs, err error) {
	l.tried[0], err = l.build(l.tried[0], data, shape.Follow)
	if err != nil {
		return nil, nil, err
	}
	return l.logger.log(l.tried[0])
}

// Try runs a solution that changes a size twice: as it is, and with its span refitted.
func (l *lab) Try(op string, inputs [][]byte) ([]exec.Result, error) {
	count := 0
	add := func(data []byte, how shape.Mending) (err error) {
		if count == len(l.tried) {
			l.tried = append(l.tried, nil)
		}
		l.tried[count], err = l.build(l.tried[count], data, how)
		count++
		return err
	}
	for _, data := range inputs {
		if err := add(data, shape.Follow); err != nil {
			return nil, err
		}
	}
	for _, data := range inputs {
		if l.mended || op == "color" || !l.view.ChangesSize(data) {
			continue
		}
		if err := add(data, shape.Refit); err != nil {
			return nil, err
		}
	}
	results, err := l.judge.try(origin{op: op, parent: l.seed}, l.tried[:count])
	if err != nil {
		return nil, err
	}
	l.results = append(l.results[:0], results[:len(inputs)]...)
	return slices.Clip(l.results), nil
}
