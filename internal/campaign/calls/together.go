package calls

import (
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A function that checks all its arguments at once does no more until all are right, so changing one at a time finds nothing.

// together tries the changes of several: the numbers that the code asks for, all callbacks, and each two objects.
func (t *fitter) together(picks []int, best *addition) ([]int, *addition) {
	consider := func(other []int, holds func(*addition) bool) {
		if len(t.changed(picks, other)) < 2 {
			return
		}
		if a := t.run(other); a != nil && t.isBetter(a, best) && holds(a) {
			picks, best = other, a
		}
	}
	if t.f.Role == api.Creates {
		t.learnVersions(best)
		consider(t.suggested(picks), func(*addition) bool { return true })
	}
	idle := t.picking(picks, func(_ api.Param, c choice) bool { return c.Kind == calllist.Returns })
	consider(idle, func(a *addition) bool { // they must be needed, and not only be called
		return t.resultOf(a.plan, a.index, t.s.data, abi.Fast) != t.resultOf(best.plan, best.index, t.s.data, abi.Fast)
	})
	var open []int
	for i, all := range t.choices {
		if kind := t.f.Params[i].Kind; len(all) > 1 && (kind == api.Unknown || kind == api.Handle) {
			open = append(open, i)
		}
	}
	if len(open) > 1 && len(t.s.objects) > 1 && t.f.Role == api.Parses && t.f.isGuessed() {
		first, second := open[0], open[1]
		for a := range t.choices[first] {
			for b := range t.choices[second] {
				other := slices.Clone(picks)
				other[first], other[second] = a, b
				consider(other, func(*addition) bool { return t.isPointer(other, first) && t.isPointer(other, second) })
			}
		}
	}
	return picks, best
}

func (t *fitter) changed(picks, other []int) (all []int) {
	for i := range picks {
		if picks[i] != other[i] {
			all = append(all, i)
		}
	}
	return all
}

// suggested has the first of each number's known values, such as a version and a structure's size.
func (t *fitter) suggested(picks []int) []int {
	return t.picking(picks, func(p api.Param, c choice) bool {
		return c.Kind == calllist.Number && p.Kind != api.Enum && len(p.Values) > 0 && c.N == p.Values[0]
	})
}

func (t *fitter) picking(picks []int, wanted func(api.Param, choice) bool) []int {
	picks = slices.Clone(picks)
	for i, all := range t.choices {
		if at := slices.IndexFunc(all, func(c choice) bool { return wanted(t.f.Params[i], c) }); at >= 0 {
			picks[i] = at
		}
	}
	return picks
}

// learnVersions adds the choices that a structure's initialiser compares a number with, or its upper bytes, which are the major version.
func (t *fitter) learnVersions(a *addition) {
	const marker = 0x5d3b17 // which is unlikely to be compared for another reason
	for i, p := range t.f.Params {
		if p.Kind != api.Integer || len(p.Values) > 0 || len(t.choices[i]) == 1 || !t.f.words.Have("init initialize") || !t.f.Params[0].Kind.IsObject() {
			continue
		}
		compares, _ := t.compared(a.plan.withArg(a.index, i, t.sized(number(marker), p.Type).Value), t.s.data)
		for _, c := range compares {
			for _, shift := range []int{0, 8, 16} {
				if own := uint64(marker >> shift); (c.A == own || c.B == own) && len(t.choices[i]) < mostNumbers {
					t.choices[i] = append(t.choices[i], t.sized(number(int64(c.A^c.B^own)<<shift), p.Type))
				}
			}
		}
	}
}
