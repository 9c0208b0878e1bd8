package calls

import (
	"slices"
	"sort"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/symptom"
)

// The words of the functions by which a caller can tell whether another may be called.
const (
	kindWords  = "type kind class"
	countWords = "count size length len num number depth"
	// An object is ready if one of the first gives true, and is not if one of the second does.
	readyWords, spentWords = "valid ok ready more", "empty end eof done finished null error failed closed"
	// elementWords are those of a function that needs an element.
	elementWords = "first last front back top head tail peek pop shift current next advance"
)

// isTotal reports whether a function must take every value of its type, since a caller has no other to ask first.
func (l *Library) isTotal(f *function) bool {
	return f.frees() || slices.Contains(l.predicates, f)
}

// breaksCondition looks for a getter that tells the crash from all survivors, and that a caller is meant to ask first.
func (t *trial) breaksCondition() string {
	const mostObjects, mostGetters = 3, 48
	if t.isTotal(t.culprit()) || t.plan[t.last()].givesInput() {
		return ""
	}
	var asked []calllist.Place
	round := t.crashRound()
	for _, n := range slices.Backward(t.plan[t.plan.firstInput()+1:]) {
		for arg, v := range n.Args {
			if v.Kind != calllist.Variable || t.of(n) == nil || slices.Contains(asked, v.Place) || len(asked) == mostObjects {
				continue
			}
			asked = append(asked, v.Place)
			getters := slices.DeleteFunc(t.gettersFor(n, arg), func(f *function) bool {
				return !f.words.Have(kindWords+" is isa has "+countWords+" "+readyWords+" "+spentWords) && !t.culprit().words.Have(elementWords)
			})
			for _, f := range getters[:min(len(getters), mostGetters)] {
				if rule := t.conditionOf(question{f, v}, round); rule != "" {
					return rule
				}
			}
		}
	}
	return ""
}

// A question is a getter's call just before the last.
type question struct {
	f      *function
	object calllist.Value
}

func (t *trial) conditionOf(q question, round int) string {
	const witnesses = 256
	culprit, words := t.culprit(), q.f.words
	is, ok := t.answer(q, t.data, round)
	isRefused := t.shows(symptom.Refusal) && t.isShallow()
	isPredicate := words.Have("is isa has " + readyWords + " " + spentWords)
	isKind, rule := words.Have(kindWords) && !isPredicate, ""
	switch {
	case !ok:
	case isKind:
		rule = " must give another kind"
	case t.shows(symptom.Overwrite) && culprit.Role != api.Configures && culprit.Role != api.Edits:
	case words.Have(spentWords) && !words.Have("not"):
		if is != 0 && (!t.shows(symptom.Other) || culprit.words.Have(elementWords)) {
			rule = " must be false"
		}
	case is != 0:
	case isPredicate && (isRefused || words.Have(readyWords+" next") || slices.Contains(culprit.words, words[len(words)-1])):
		rule = " must be true"
	case !isPredicate && (culprit.words.Have(elementWords) && t.isShallow() || words.Have(countWords) && isRefused):
		rule = " must not be 0"
	}
	if rule == "" {
		return ""
	}
	good := map[int]bool{}
	for _, all := range []func() [][]byte{func() [][]byte { return t.queue.survivors }, func() [][]byte { return t.neighbours().survivors }} {
		for _, data := range all()[:min(len(all()), witnesses)] {
			if t.collect(q, data, good); good[is] {
				return ""
			}
		}
	}
	if len(good) == 0 || isKind && t.isLoneKind(q, is, good) {
		return ""
	}
	return q.f.Name + rule
}

// isLoneKind reports whether a function is meant for the kind that it crashes for: it takes all others, and there are
// several, or it has code for this one.
func (t *trial) isLoneKind(q question, kind int, good map[int]bool) bool {
	const several, witnesses = 3, 128
	seen, crashers := map[int]bool{kind: true}, slices.Concat(t.queue.crashers, t.neighbours().crashers)
	for _, data := range crashers[:min(len(crashers), witnesses)] {
		t.collect(q, data, seen)
	}
	for other := range seen {
		if other != kind && !good[other] {
			return false
		}
	}
	hasCode := !t.shows(symptom.Refusal) && t.own.beyond(t.neighbours().survived) > 0
	return len(good) >= several || hasCode || t.shows(symptom.Overwrite) && t.culprit().Role != api.Configures
}

// collect adds the answers of a loop's first rounds.
func (t *trial) collect(q question, data []byte, answers map[int]bool) {
	const rounds = 8
	for round := 1; round == 1 || round <= rounds && t.plan.loopsAt(t.last()); round++ {
		is, ok := t.answer(q, data, round)
		if !ok {
			break
		}
		answers[is] = true
	}
}

// answer returns the low byte of a getter's result, the nth time that the list gets to the last call.
func (t *trial) answer(q question, data []byte, round int) (is int, ok bool) {
	const offset = 100 // which keeps the usual results from the driver's own statuses
	needed := slices.DeleteFunc(slices.Concat([]calllist.Value{q.object}, t.plan[t.last()].Args), func(v calllist.Value) bool {
		return v.Kind != calllist.Variable && v.Kind != calllist.Index
	})
	status := t.statusIn(round, data, func(isDue calllist.Value) plan {
		// A step is skipped if an argument is 0, also one that its function does not take.
		needed = append(needed[:min(len(needed), calllist.MaxArgs-2)], isDue)
		return plan{
			{Step: calllist.Step{To: probe, Cast: calllist.Char, Function: q.f.Symbol, Args: slices.Concat([]calllist.Value{q.object}, needed)}},
			exitWith(calllist.Value{Kind: calllist.Address, Place: field(probe, offset, 0)}, needed...),
			exitWith(number(offset), needed...),
		}
	})
	return status - offset, status > escaped
}

// crashRound is how often the list gets to the last call.
func (t *trial) crashRound() int {
	if !t.plan.loopsAt(t.last()) {
		return 1
	}
	return max(1, sort.Search(calllist.MaxRounds, func(n int) bool {
		return t.statusIn(n+1, t.data, func(isDue calllist.Value) plan { return plan{exitWith(number(reached), isDue)} }) != reached
	}))
}

// statusIn returns the exit status of the list with some steps before the last call, or 0 if it has none.
func (t *trial) statusIn(round int, data []byte, steps func(isDue calllist.Value) plan) int {
	c := t.plan.countdown(round)
	p, added, at := t.plan, slices.Concat(plan{c.step}, steps(c.isDue)), t.beforeLast()
	if p[t.last()].isLoop() { // its call is made again after its body
		p = p.insert(spot{len(p), at.depth + 1}, added...)
	}
	p = p.insert(at, added...).insert(spot{}, c.start...)
	return t.request(p, data, t.build, 0).Last().ExitCode
}
