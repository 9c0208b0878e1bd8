package stages

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// errNoLog ends the work of a stage that needs a log which cannot be had.
var errNoLog = errors.New("a build has failed")

// logger runs one worker's comparison build.
type logger struct {
	clock  *ledger.Clock
	runner *trust.Runner
	notef  stats.Notifier
	works  bool          // false if there is no such build, or it has failed
	limit  time.Duration // of a run; 0 is as long as an ordinary input may need

	hasStarted bool
}

// log returns what an input compares, until the next call. A build that fails is
// reported once, and from then on the error is errNoLog.
func (l *logger) log(in input.Input, shared int) ([]abi.Compare, []abi.CompareArgs, error) {
	return l.logWith(exec.Request{Shared: shared}, in)
}

func (l *logger) logWith(r exec.Request, in input.Input) ([]abi.Compare, []abi.CompareArgs, error) {
	if !l.works {
		return nil, nil, errNoLog
	}
	if _, err := l.clock.Allowed(1); err != nil {
		return nil, nil, err
	}
	// The first run pays for the build's start-up, a second or more in a large guest. A stage with
	// that debt would give up the user's seed, and get no time for the next half minute.
	if !l.hasStarted {
		l.hasStarted = true
		defer l.clock.Excuse(time.Now())
	}
	r.Inputs, r.Build, r.Timeout, r.Shortcuts = []input.Input{in}, abi.Cmp, l.limit, true
	_, response, err := l.runner.One(r)
	if err != nil {
		l.works = false
		l.notef("comparisons cannot be logged, so they are left to chance: %v", err)
		return nil, nil, errNoLog
	}
	return response.Compares, response.CompareArgs, nil
}

// lab runs experiments on one site of a seed. It mends and packs each into a whole input. It is a solve.Target.
type lab struct {
	clock  *ledger.Clock
	batch  *batch
	logger *logger
	// overdraft bounds the stall that one slow seed can cause.
	overdraft time.Duration
	// mended says that the inputs need only be packed.
	mended bool
	// steady is for experiments that need many bytes to be free of the path.
	steady bool

	subject *subject
	site
	parts []input.Part
}

// on sets what the next experiments are on.
func (l *lab) on(s *subject, at site) *lab {
	l.subject, l.site = s, at
	return l
}

func (l *lab) cutAt() int { return l.batch.handshakes.cutAt(l.subject, l.subject.kept) }

// unlessCutShort drops the errors that end only an experiment, and not the campaign.
func unlessCutShort(err error) error {
	if errors.Is(err, trust.ErrOverdrawn) || errors.Is(err, errNoLog) {
		return nil
	}
	return err
}

// begin empties the batch, if there is time for more experiments.
func (l *lab) begin() error {
	if l.batch.reset(0, 0); !l.clock.MayOverdraw(l.overdraft) {
		return trust.ErrOverdrawn
	}
	return nil
}

// add adds the whole input that has data in the site's place.
func (l *lab) add(data []byte, how shape.Mending) {
	a, s := &l.batch.arena, l.subject
	if l.part != allParts {
		l.batch.add(a.With(s.in, l.part, l.pack(l.view, data, how)), 0)
		return
	}
	in := a.Input(l.split(data))
	for i, view := range s.views {
		if part := &in.Parts[i]; bytes.Equal(part.Data, view.Data) {
			part.Data = view.Data
		} else {
			part.Data = l.pack(view, part.Data, how)
		}
	}
	l.batch.add(in, 0)
}

// split cuts a change to the bytes of all parts into parts again. They last until the next call.
func (l *lab) split(data []byte) []input.Part {
	l.parts = l.subject.tail().Refit(append(l.parts[:0], l.subject.in.Parts[:l.subject.kept]...), l.view.Data, data)
	return l.parts
}

// pack returns the part that has data in a view's place.
func (l *lab) pack(view *shape.View, data []byte, how shape.Mending) []byte {
	if data = append(l.batch.arena.Room(), data...); !l.mended {
		data = view.Mend(data, how)
	}
	if l.steady {
		return l.batch.arena.Keep(view.PackSteadily(data))
	}
	return l.batch.arena.Keep(view.Pack(data))
}

func (l *lab) changesSize(data []byte) bool {
	if l.part != allParts {
		return l.view.ChangesSize(data)
	}
	for i, part := range l.split(data) {
		if l.subject.views[i].ChangesSize(part.Data) {
			return true
		}
	}
	return false
}

func (l *lab) Mends(at int) bool {
	if l.part != allParts {
		return l.view.Shape.SumAt(at)
	}
	for _, view := range l.subject.views[l.subject.kept:] {
		if view.Shape.SumAt(at) {
			return true
		}
		at -= len(view.Data)
	}
	return false
}

func (l *lab) Log(data []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	if err := l.begin(); err != nil {
		return nil, nil, err
	}
	l.add(data, shape.Follow)
	return l.logger.logWith(exec.Request{Shared: l.subject.kept, CutAt: l.cutAt()}, l.batch.inputs[0])
}

// Try runs a solution that changes a size twice: as it is, and with its span refitted.
func (l *lab) Try(op string, solutions [][]byte) ([]exec.Result, error) {
	if err := l.begin(); err != nil {
		return nil, err
	}
	for _, data := range solutions {
		l.add(data, shape.Follow)
	}
	for _, data := range solutions {
		if !l.mended && op != "color" && l.changesSize(data) {
			l.add(data, shape.Refit)
		}
	}
	// The subject may not be the turn's, so the batch keeps no results for later stages to check.
	results, err := l.batch.judge.TryMutants(finds.Origin{Op: op, Parent: l.subject.seed, CutAt: l.cutAt()}, l.subject.kept, l.batch.inputs...)
	if err != nil {
		return nil, err
	}
	return slices.Clip(results[:len(solutions)]), nil
}
