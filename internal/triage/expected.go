package triage

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/tracer"
)

// meaningless has inputs that share no content. A fault that most of them cause does not depend on the input.
var meaningless = [][]byte{{}, bytes.Repeat([]byte("x"), 64), bytes.Repeat([]byte{0x01, 0x93, 0xfe, 0x20}, 8)}

// expects reports whether a fault that a run survives is one that the program makes on purpose.
func (x *Examiner) expects(f exec.ExpectedFault) bool {
	return slices.ContainsFunc(x.expected, func(known exec.ExpectedFault) bool {
		known.Count = 0
		return known == f
	})
}

// Expect finds the faults that the program makes by design, and from then on takes them for no crash. They are:
//   - those whose handler jumps out, if that happens with any seed, or with any input at all;
//   - a child's, if the parent goes on and it happens with any input at all.
//
// The result is not nil.
func (x *Examiner) Expect(seeds iter.Seq[[]byte]) (exec.ExpectedFaults, error) {
	// More seeds than a few are worth their time only if the program has a handler.
	const fewSeeds, longest = 6, 3 * time.Second
	x.expected = exec.ExpectedFaults{}
	if x.isSteered() {
		return x.expected, nil
	}
	var bySeeds, byAny tally
	began := time.Now()
	for seed := range seeds {
		if err := bySeeds.add(x, seed); err != nil {
			return nil, err
		}
		if time.Since(began) > longest || !bySeeds.handles && bySeeds.runs == fewSeeds {
			break
		}
	}
	for i := 0; i < len(meaningless) && (bySeeds.runs == 0 || len(bySeeds.seen) > 0) && len(byAny.seen)+2 > i; i++ {
		if err := byAny.add(x, meaningless[i]); err != nil {
			return nil, err
		}
	}
	all := maps.Collect(maps.All(bySeeds.seen))
	maps.Copy(all, byAny.seen)
	for f := range all {
		seeded, always := bySeeds.seen[f], 2*byAny.seen[f].runs > len(meaningless)
		if !f.Handled && always && seeded.runs == bySeeds.runs {
			f.Count = max(seeded.most, byAny.seen[f].most)
		}
		if f.Count > 0 || f.Handled && (always || seeded.runs > 0) {
			x.expected = append(x.expected, f)
		}
	}
	slices.SortFunc(x.expected, func(a, b exec.ExpectedFault) int {
		return cmp.Or(strings.Compare(a.Place, b.Place), cmp.Compare(a.Signal, b.Signal))
	})
	return x.expected, nil
}

// A tally counts the faults that some runs have survived.
type tally struct {
	runs int
	seen map[exec.ExpectedFault]struct{ runs, most int }
	// handles is set if the program has given a handler for a fault.
	handles bool
}

func (t *tally) add(x *Examiner, input []byte) error {
	found, err := x.runTraced(trial{hasty: true, input: input, forgives: true, observer: observer{syscall: func(task tracer.Task) {
		r := task.Registers()
		if r.Orig_rax == unix.SYS_RT_SIGACTION && x.emulated == nil && slices.Contains(tracer.Faults, syscall.Signal(r.Rdi)) {
			const ignore = 1 // SIG_IGN, after SIG_DFL
			handler, _ := task.Word(r.Rsi)
			t.handles = t.handles || handler > ignore
		}
	}}})
	if t.runs++; t.seen == nil {
		t.seen = map[exec.ExpectedFault]struct{ runs, most int }{}
	}
	for f, count := range found.survived {
		t.seen[f] = struct{ runs, most int }{t.seen[f].runs + 1, max(t.seen[f].most, count)}
	}
	return err
}

// exceeds reports whether more children have died by design than an executor allows for.
func exceeds(survived map[exec.ExpectedFault]int, expected exec.ExpectedFaults) bool {
	died := map[syscall.Signal]int{}
	for f, count := range survived {
		if f.Handled {
			continue
		}
		if died[f.Signal] += count; died[f.Signal] > expected.Children(f.Signal) {
			return true
		}
	}
	return false
}
