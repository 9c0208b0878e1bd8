package triage

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

// A condition is a kind of part that a real run meets only by chance, so that a report must say if a bug needs it.
type condition struct {
	kind input.Kind
	// describe has the report's lines for the parts that are needed.
	describe func(c *Crash, parts []input.Part) []string
	// excuses, if set, reports whether a crash that needs those parts is no bug.
	excuses func(x *Examiner, stored []byte, c *Crash) bool
}

// conditions is set in init since a row may run the program.
var conditions []condition

func init() {
	conditions = []condition{
		{input.Fault, describeFaults, (*Examiner).excusesFaults},
		{input.Order, describeOrder, nil},
	}
}

// needsTracer reports whether an input has a condition, which only a tracer can bring about.
func (x *Examiner) needsTracer(stored []byte) bool {
	form := x.launcher.Delivery.Form
	return slices.ContainsFunc(conditions, func(c condition) bool { return form.Takes(c.kind) && form.Parse(nil, stored).Has(c.kind) })
}

func isConditioned(in input.Input) bool {
	return slices.ContainsFunc(conditions, func(c condition) bool { return in.Has(c.kind) })
}

// findNeeds runs a crash's input without the parts of each condition. Those without which the crash goes away are its Needs.
func (x *Examiner) findNeeds(stored []byte, found Finding) (Finding, error) {
	form, crash := x.launcher.Delivery.Form, found.Crash
	in := form.Parse(nil, stored)
	if x.needsTracer(stored) {
		in = in.Clone()
		crash.steeredBy = in
	}
	for _, c := range conditions {
		if !in.Has(c.kind) {
			continue
		}
		var err error
		if in, err = x.dropNeedless(in, c.kind, crash); err != nil {
			return found, err
		}
		if c.kind == input.Fault {
			crash.steeredBy = in
		}
		needed := partsOf(in, c.kind)
		if len(needed) == 0 {
			continue
		}
		if c.excuses != nil && c.excuses(x, form.Bytes(in), crash) {
			found.GaveUp = crash.deliberate
			return excused(found), nil
		}
		crash.Needs = append(crash.Needs, c.describe(crash, needed)...)
	}
	return found, nil
}

func partsOf(in input.Input, kind input.Kind) (parts []input.Part) {
	for _, part := range in.Parts {
		if part.Kind == kind {
			parts = append(parts, part)
		}
	}
	return parts
}

// dropNeedless tries an input without all its parts of a kind, and then without each of a few.
func (x *Examiner) dropNeedless(in input.Input, kind input.Kind, crash *Crash) (input.Input, error) {
	const few = 4 // each takes a run, and minimising the input drops the rest
	first := slices.IndexFunc(in.Parts, func(p input.Part) bool { return p.Kind == kind })
	end := first
	for end < len(in.Parts) && in.Parts[end].Kind == kind {
		end++
	}
	drop := func(from, to int) (bool, error) {
		fewer := input.Input{Parts: slices.Concat(in.Parts[:from], in.Parts[to:])}
		other, err := x.examine(trial{input: x.launcher.Delivery.Form.Bytes(fewer), quick: true})
		same := other.Crash != nil && other.Crash.ID == crash.ID
		if same {
			in = fewer
		}
		return same, err
	}
	all, err := drop(first, end)
	for at, left := end-1, end-first; !all && err == nil && 1 < left && left <= few && at >= first; at-- {
		var dropped bool
		if dropped, err = drop(at, at+1); dropped {
			left--
		}
	}
	return in, err
}

// excused makes an exit of a crash that is no bug.
func excused(found Finding) Finding {
	found.ExitCode = max(found.ExitCode, 128+int(found.Signal))
	found.Status, found.Signal, found.Crash, found.Excused, found.vetoed = exec.Exited, 0, nil, true, true
	return found
}
