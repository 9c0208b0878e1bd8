package calls

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// findTwins looks, for a parser or getter whose name does not say what it makes, for the maker of blocks of the same size.
// The functions that are named for that maker's objects, such as node_next for node_new's, are then those for its own.
func (e *explorer) findTwins(s *state) {
	const mostMakers = 32
	for _, o := range s.objects {
		if !o.hasData || !o.maker.isGuessed() || o.maker.Role != api.Parses && o.maker.Role != api.Inspects || o.isOwn || o.maker.twin.Load() != nil {
			continue
		}
		size, tried := e.sizeOf(s.plan[:s.at.index], s.at, o.place, s.data), 0
		var twins []*function
		for _, f := range slices.Backward(e.functions) {
			if size == 0 || f.Role != api.Creates || !f.makesAlone() || !mayBeObject(&f.Result) || tried >= mostMakers || !e.goesOn() {
				continue
			}
			tried++
			if a := e.fit(s, f, nil); a != nil {
				made := a.plan.namer().fresh("made")
				if e.sizeOf(a.plan[:a.index+1].edit(a.index, func(s *calllist.Step) { s.To = made }), a.inside(), made, s.data) == size {
					twins = append(twins, f)
				}
			}
		}
		// Makers of different things may give one size by chance.
		if len(twins) > 0 && !slices.ContainsFunc(twins, func(f *function) bool { return e.isForOthers(f, twins[0]) }) {
			o.maker.twin.Store(twins[0])
		}
	}
}

// sizeOf returns the low byte of a heap block's size, at the end of a plan. It is 0 if that cannot be had.
func (e *explorer) sizeOf(p plan, end spot, place calllist.Place, data []byte) int {
	ask := node{Step: calllist.Step{To: probe, Function: "malloc_usable_size", Args: []calllist.Value{variable(place)}}}
	tell := node{Step: calllist.Step{Function: "_exit", Args: []calllist.Value{variable(probe)}}}
	if r := e.request(p.insert(end, ask, tell), data, abi.Fast, 0).Last(); r.Status == exec.Exited && r.ExitCode > escaped {
		return r.ExitCode
	}
	return 0
}
