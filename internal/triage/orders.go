package triage

import (
	"path/filepath"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/order"
)

// orderedDelay is the time that a run gets for its threads to be held back, and to be found spinning.
const orderedDelay = 4 * abi.LongestHold

// isOrdered reports whether an input has an order of threads, which only a tracer can keep.
func (x *Examiner) isOrdered(stored []byte) bool {
	form := x.launcher.Delivery.Form
	return form.Takes(input.Order) && form.Parse(nil, stored).Has(input.Order)
}

// turns keeps a trial's order of threads. It is nil if there is none.
func (x *Examiner) turns(t trial) (*tracer.Turns, error) {
	if !x.isOrdered(t.input) {
		return nil, nil
	}
	switches, err := x.switches(x.launcher.Delivery.Parse(t.input).Parts, t.checked)
	return tracer.NewTurns(switches), err
}

// switches returns an input's, for the original or in the addresses of the checked build. A
// breakpoint inside an instruction would invent a crash, so a workspace's tables vouch for each.
func (x *Examiner) switches(parts []input.Part, checked bool) (found []order.Switch, _ error) {
	manifest, err := target.Open(x.config.TargetDir)
	if err != nil || manifest.TablesOnly {
		return order.Of(parts), nil //nolint:nilerr // files can be triaged with no workspace
	}
	if x.code == nil {
		x.code = order.NewCode(manifest)
	}
	build := abi.Fast
	if checked {
		build = abi.Checked
	}
	for _, s := range order.Of(parts) {
		halt, ok, err := x.code.Halt(build, s)
		if err != nil {
			return nil, err
		}
		if checked && halt.Module > 0 {
			s.Module = filepath.Base(manifest.File(build, int(halt.Module)))
		}
		if checked {
			s.Addr = halt.Addr
		}
		if ok {
			found = append(found, s)
		}
	}
	return found, nil
}

// orderWords give steer.Program an order.
func orderWords(switches []order.Switch) []string {
	words := []string{order.InTurn.Name}
	for _, s := range switches {
		words = append(words, s.Part().Name)
	}
	return words
}

func describeOrder(_ *Crash, parts []input.Part) (lines []string) {
	for _, part := range parts {
		lines = append(lines, "an order of threads: "+part.Name)
	}
	return lines
}
