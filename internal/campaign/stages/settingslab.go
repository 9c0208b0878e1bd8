package stages

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/settings"
	"spotfuzz/internal/campaign/shrink"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// settingsLab runs an entry's data with other options and variables. It is a settings.Lab.
type settingsLab struct {
	clock  *ledger.Clock
	judge  *trust.Judge
	logger *logger
	// solver is apart from the data's, which gives up on a comparison that the data cannot change.
	solver *solve.Solver
	parent *finds.Seed
}

func (l *settingsLab) Run(in input.Input) (exec.Result, error) { return l.try("survey", in) }

func (l *settingsLab) Calls(in input.Input) ([]abi.CompareArgs, error) {
	_, calls, err := l.logger.logWith(exec.Request{Want: exec.Names}, in)
	return calls, unlessCutShort(err)
}

// try runs an input, and keeps it for a fault or a new edge. New counts mostly come of a longer command line.
func (l *settingsLab) try(op string, in input.Input) (exec.Result, error) {
	if _, err := l.clock.Allowed(1); err != nil {
		return exec.Result{}, err
	}
	r, _, err := l.judge.Runner.Run(in, exec.Hits)
	if err != nil || r.Status == exec.Exited && !l.judge.Queue.HasNewEdge(r.Hits) {
		return r, err
	}
	found := finds.Finding{Input: in, From: finds.Origin{Op: op, Parent: l.parent, NewSettings: true}, Result: r}
	if r.Status == exec.Exited && in.Commands() > 1 {
		err = l.prune(&found)
	}
	if err == nil {
		err = l.judge.Consider(found)
	}
	return r, err
}

// prune drops the settings without which a find has as many new edges. All its descendants would carry them, and run slower.
func (l *settingsLab) prune(f *finds.Finding) error {
	reached := l.judge.Queue.Reached
	want := reached.CountNewEdges(f.Hits)
	_, err := shrink.DropCommands(f.Input, func(fewer input.Input) (bool, error) {
		r, _, err := l.judge.Runner.Run(fewer, exec.Hits)
		same := err == nil && r.Status == exec.Exited && reached.CountNewEdges(r.Hits) >= want
		if same {
			f.Input, f.Result = fewer, r
		}
		return same, err
	})
	return err
}

// feedBack tries what a run writes as the program's input. With the right options, a converter makes valid
// files of kinds that no mutation would: compressed, tiled, or in another byte order.
func (l *settingsLab) feedBack(in input.Input) error {
	q := l.judge.Queue
	if q.Form.List || in.Commands() == 0 {
		return nil
	}
	r, response, err := l.judge.Runner.One(exec.Request{Inputs: []input.Input{in}, Want: exec.Outputs})
	var inputs []input.Input
	for _, output := range response.Outputs[:abi.ToStderr] {
		if again := in.With(len(in.Parts)-1, output); r.Status == exec.Exited && len(output) > 0 && q.Form.Size(again) <= q.MaxLen {
			inputs = append(inputs, input.Input{Parts: again.Parts[in.Settings():]}, again)
		}
	}
	if err == nil && inputs != nil {
		_, err = l.judge.Try(finds.Origin{Op: "output", Parent: l.parent, NeedsEdge: true}, 0, inputs...)
	}
	return err
}

func (l *settingsLab) solveValue(in input.Input, at int) error {
	value := in.Parts[at].Data
	if !l.logger.works || len(value) == 0 || len(value) > settings.LongestWord || !settings.HasValue(in.Parts[at]) {
		return nil
	}
	without, _, err := l.logger.log(input.Input{Parts: slices.Delete(slices.Clone(in.Parts), at, at+1)}, 0)
	target := &valueLab{settingsLab: l, in: in, at: at, unrelated: make(map[abi.Compare]bool, len(without))}
	for _, c := range without {
		target.unrelated[c] = true
	}
	if err == nil {
		err = l.solver.Solve(target, value)
	}
	return unlessCutShort(err)
}

// valueLab is the solve.Target for the value of one setting.
type valueLab struct {
	*settingsLab
	in input.Input
	at int
	// unrelated has the comparisons that are made without the setting too. A short value is like an operand of very many.
	unrelated map[abi.Compare]bool
}

func (l *valueLab) Mends(int) bool { return false }

func (l *valueLab) Log(value []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	compares, calls, err := l.logger.log(l.in.With(l.at, value), 0)
	return slices.DeleteFunc(slices.Clone(compares), func(c abi.Compare) bool { return l.unrelated[c] }), calls, err
}

func (l *valueLab) Try(_ string, values [][]byte) (results []exec.Result, _ error) {
	const overdraft = 50 * ms
	for _, value := range values {
		if !l.clock.MayOverdraw(overdraft) {
			return nil, trust.ErrOverdrawn
		}
		r, err := l.try("value", l.in.With(l.at, value))
		if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}
