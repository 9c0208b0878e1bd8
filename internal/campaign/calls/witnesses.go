package calls

import (
	"slices"
	"time"

	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/symptom"
)

// witnesses are the data that get to a plan's last call.
type witnesses struct {
	survivors, crashers [][]byte
	// survived has the edges of the survivors.
	survived edges
}

func (t *trial) hear(p plan, all [][]byte) (w witnesses) {
	for _, data := range all {
		t.add(&w, p, data)
	}
	return w
}

// add returns the edges of a survivor. One may leave the last call by an exception, or by a handler of errors.
func (t *trial) add(w *witnesses, p plan, data []byte) edges {
	with := t.run(p, data)
	if with.site == t.crash.site && with.fault|with.memoryError != 0 {
		w.crashers = append(w.crashers, data)
		return nil
	}
	switch without := t.run(p[:len(p)-1], data); {
	case !without.exits:
	case with.crashes():
		w.crashers = append(w.crashers, data)
	case with.exits && (with.edges.beyond(without.edges) > 0 || t.resultOf(p, len(p)-1, data, t.build) > calllist.NotRun):
		w.survivors, w.survived = append(w.survivors, data), w.survived.union(with.edges)
		return with.edges
	}
	return nil
}

// neighbours differ from the crash's data in one byte. Unlike the queue, they do not depend on what the seeds happen to be.
type neighbours struct {
	witnesses
	// isExceptional is set if some byte lets nearly all other values survive, so that the crash is for a special one.
	isExceptional bool
}

func (t *trial) neighbours() *neighbours {
	const (
		mostPlaces, mostDeciding, values = 384, 12, 16
		longest                          = time.Second // for a slow library
	)
	if t.near != nil {
		return t.near
	}
	t.near = new(neighbours)
	// Data that is rejected early survives too, and says nothing.
	survives := func(at int, flipped byte) bool {
		data := slices.Clone(t.data)
		data[at] ^= flipped
		return 3*len(t.add(&t.near.witnesses, t.plan, data)) >= 2*len(t.crash.edges)
	}
	// The first bytes say what kind of thing it is, so each is tried.
	places := t.rng.Perm(len(t.data))
	slices.SortStableFunc(places, func(a, b int) int { return min(a, mostPlaces/2) - min(b, mostPlaces/2) })
	began, deciding := time.Now(), 0
	for _, at := range places[:min(len(places), mostPlaces)] {
		if deciding == mostDeciding || time.Since(began) > longest {
			break
		}
		// A kind is often one of a few small numbers, and a length must stay below what is left.
		if !slices.ContainsFunc([]byte{1, 2, t.data[at] ^ t.data[at]/2}, func(flipped byte) bool { return flipped != 0 && survives(at, flipped) }) {
			continue
		}
		deciding++
		survivors := 0
		for n := range byte(values) {
			if survives(at, n*values|byte(1+t.rng.IntN(values-1))) {
				survivors++
			}
			if n > 0 && n < values/2 {
				survives(at, n)
			}
		}
		t.near.isExceptional = t.near.isExceptional || 4*survivors >= 3*values
	}
	return t.near
}

// survivors returns up to so many, first those of the queue that are nearest to the crash's path.
func (t *trial) survivors(most int) [][]byte {
	all := t.queue.survivors
	if len(all) < most {
		all = slices.Concat(all, t.neighbours().survivors)
	}
	return all[:min(len(all), most)]
}

func (t *trial) lacksWitness() string {
	if len(t.survivors(1)) > 0 {
		return ""
	}
	return "the calls crash for all data that gets so far"
}

// isShallow reports whether a call has crashed before it can have done much, as one does that is given what it is not for.
func (t *trial) isShallow() bool {
	const mostEdges = 24 // those of an assertion that calls a few predicates, without optimisation
	return len(t.inCall) <= mostEdges && !t.plan[t.last()].givesInput()
}

// isForSomeKinds is for a condition that no function tells of, as a public field may. Breaking one is common, and shows as
// a refusal or a bad pointer. An overflow is a bug however common, and so is a crash for one special value.
func (t *trial) isForSomeKinds() string {
	f, isParser := t.culprit(), t.plan[t.last()].givesInput()
	takesObject := slices.ContainsFunc(t.plan[t.last()].Args, func(v calllist.Value) bool { return v.Kind == calllist.Variable })
	maySlip := t.isShallow() || f.isGuessed() && takesObject
	if !t.shows(symptom.Null, symptom.NullCall) && (!t.shows(symptom.Refusal, symptom.Wild) || !maySlip) || t.isTotal(f) && !f.isGuessed() ||
		!isCommon(len(t.queue.crashers), len(t.queue.survivors)) || t.neighbours().isExceptional {
		return ""
	}
	if !isParser {
		f.isMisused.Store(true)
	}
	return "it is for some kinds of value only"
}
