package mutate

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/input"
)

// maxParts is the length past which a list no longer grows. It lets a repeated
// message overflow a table or a counter of 8 bits.
const maxParts = 512

// Editor changes whole inputs. It chooses the parts whose bytes a Mutator changes and, where
// the form is a list, also adds, drops and moves parts. A mutant lies in the arena that it is
// given. It shares its unchanged parts with the seed, but nothing with any other input.
type Editor struct {
	Bytes *Mutator
	// Unread has a bit for each of the seed's files that the program does not get to. Focus clears it.
	Unread uint64
	form   input.Form

	// What Focus has been told or has found out about the seed: the first part
	// that its parent lacks, or -1, and what the parent has in that place.
	mend     Mender
	kept     int
	fresh    int
	replaced []byte
	// fruitful has the files whose change made the last seeds new, each by its distance from the end.
	fruitful [32]uint8
	noted    int

	arena       *input.Arena
	list, other []input.Part // the mutant being made, and a second input to borrow from
	extras      int          // how many of the list's parts come before the main ones
	moved       bool         // the parts may no longer be where the seed has them
}

// A Mender makes the fields of a changed part of the seed agree with its other bytes, in place.
type Mender func(part int, changed []byte) []byte

// NewEditor returns an editor that shares m's tokens and random choices.
func NewEditor(m *Mutator, form input.Form) *Editor { return &Editor{Bytes: m, form: form, fresh: -1} }

// Focus suits later changes to what made a seed new. They leave its first kept parts as they are,
// and at least one after those. The parent may be empty, and mend nil.
func (e *Editor) Focus(seed, parent input.Input, kept int, mend Mender) {
	e.mend, e.kept, e.fresh, e.replaced, e.Unread = mend, kept, -1, e.replaced[:0], 0
	if len(parent.Parts) > 0 {
		e.fresh = seed.Common(parent)
	}
	if !e.form.List && e.fresh >= seed.Settings() && e.fresh < len(seed.Parts) {
		e.fruitful[e.noted%len(e.fruitful)], e.noted = uint8(len(seed.Parts)-1-e.fresh), e.noted+1
	}
	var replaced []byte
	if len(seed.Parts) == len(parent.Parts) && e.fresh >= 0 && e.fresh < len(parent.Parts) {
		replaced = parent.Parts[e.fresh].Data
	}
	if e.single(seed.Parts) {
		e.Bytes.Focus(seed.Parts[0].Data, replaced)
	} else {
		e.replaced = append(e.replaced, replaced...)
	}
}

// single reports whether there is no choice of part to make.
func (e *Editor) single(parts []input.Part) bool { return !e.form.List && len(parts) == 1 }

func (e *Editor) begin(a *input.Arena, seed, other input.Input) {
	e.arena, e.list, e.other, e.moved = a, append(e.list[:0], seed.Parts...), other.Parts, false
	e.kept = min(e.kept, max(len(e.list)-1, 0)) // a mutant that has been cut may be the seed now
	if e.form.List {                            // its parts move about, and the extra ones must not
		e.extras, e.other = e.form.CountExtras(seed), e.form.Main(other).Parts
		e.kept = max(e.kept, e.extras)
	}
}

func (e *Editor) isEmpty() bool { return len(e.list) == e.extras }

// isFixed reports whether a part is a setting with no bytes to change.
func (e *Editor) isFixed(at int) bool {
	return len(e.list[at].Data) == 0 && e.list[at].Kind.IsSetting()
}

// Havoc returns the seed with a stack of random changes. Some borrow from other, which may be empty.
func (e *Editor) Havoc(a *input.Arena, seed, other input.Input) (mutant input.Input, stacked int) {
	e.begin(a, seed, other)
	// A message that is spoilt often ends the conversation, so most mutants change only one part.
	changes, moreEvery := 1, 3
	if !e.form.List { // a file that is spoilt hides all that the others do
		moreEvery = 8
	}
	for !e.single(e.list) && changes < 8 && e.Bytes.oneIn(moreEvery) {
		changes++
	}
	for range changes {
		if e.form.List && (e.isEmpty() || e.Bytes.below(100) < 30) {
			stacked += e.changeList()
		} else {
			stacked += e.changeBytes((*Mutator).Havoc)
		}
	}
	return a.Input(e.list), stacked
}

// Nudge is Havoc with one change.
func (e *Editor) Nudge(a *input.Arena, seed, other input.Input) input.Input {
	if e.begin(a, seed, other); e.form.List && (e.isEmpty() || e.Bytes.oneIn(4)) {
		e.changeList()
	} else {
		e.changeBytes(func(m *Mutator, dst, src, other []byte) ([]byte, int) { return m.Nudge(dst, src, other), 1 })
	}
	return a.Input(e.list)
}

// Splice joins the start of the seed to the end of other: between two parts of a list, or
// else within a part. It fails if they are too much alike.
func (e *Editor) Splice(a *input.Arena, seed, other input.Input) (joined input.Input, ok bool) {
	if e.begin(a, seed, other); e.isEmpty() || len(e.other) == 0 {
		return joined, false
	}
	if !e.form.List {
		at := e.pick()
		if whole := e.likePart(at); e.hasFiles() && e.Bytes.oneIn(2) { // what was found for each file is tried together
			return a.With(seed, at, a.Copy(whole)), whole != nil && !bytes.Equal(whole, e.list[at].Data)
		}
		data, ok := e.Bytes.Splice(a.Room(), e.list[at].Data, e.lend(at))
		return a.With(seed, at, a.Keep(data)), ok
	}
	e.list = e.list[:1+e.anywhere()]
	for _, part := range e.other[e.lender(e.other):] {
		e.insert(len(e.list), e.copyOf(part))
	}
	return a.Input(e.list), !seed.Equal(other)
}

// Step is Mutator.Step on each part in turn.
func (e *Editor) Step(w *Walk, a *input.Arena, seed input.Input) (mutant input.Input, op string, ok bool) {
	for e.begin(a, seed, mutant); int(w.part) < len(e.list); *w = (Walk{part: w.part + 1}) {
		if int(w.part) < e.kept || e.isFixed(int(w.part)) {
			continue
		}
		if data, op, ok := e.Bytes.Step(w, a.Room(), e.list[w.part].Data); ok {
			e.set(int(w.part), data)
			return a.Input(e.list), op, true
		}
	}
	return mutant, "", false
}

// Pick chooses a part of the seed for another mutator to work on. Those know a format, so it is no setting.
func (e *Editor) Pick(seed input.Input) int {
	e.begin(nil, seed, input.Input{})
	return max(e.pick(), seed.Settings())
}

// Lend chooses bytes of a second input that such a mutator may borrow from.
func (e *Editor) Lend(seed input.Input, part int, other input.Input) []byte {
	e.begin(nil, seed, other)
	return e.lend(part)
}

// Finish keeps such a mutator's mutant of a part, which lies in the arena's room. It mends the
// fields and, like changeBytes, mostly keeps the end of a line.
func (e *Editor) Finish(a *input.Arena, seed input.Input, part int, mutant []byte) []byte {
	if e.begin(a, seed, input.Input{}); !bytes.HasSuffix(mutant, []byte("\n")) {
		mutant = append(mutant, e.keptEnd(part)...)
	}
	return e.set(part, mutant)
}

// Place puts a mutant of a part in that part's place or, now and then in a list, after it.
func (e *Editor) Place(a *input.Arena, seed input.Input, part int, mutant []byte) input.Input {
	e.begin(a, seed, input.Input{})
	if !e.form.List || !e.Bytes.oneIn(4) || !e.insert(part+1, with(e.list[part], mutant)) {
		e.list[part].Data = mutant
	}
	return a.Input(e.list)
}

// pick chooses a part of a list that is not empty. New code was reached by the
// fresh part, and the state that it led to is met by the next.
func (e *Editor) pick() int {
	if len(e.list) == 1 {
		return 0
	}
	if !e.form.List {
		return e.pickFile()
	}
	if at := e.fresh + e.Bytes.below(3)/2; e.fresh >= e.kept && at < len(e.list) && !e.isFixed(at) && !e.Bytes.oneIn(3) {
		return at
	}
	return e.anywhere()
}

// pickFile is pick where the parts are in no order. It prefers the files that have lately led
// to finds, since one of them, such as a style sheet, often decides nearly all that a program does.
func (e *Editor) pickFile() int {
	at := e.fresh
	if e.noted > 0 && (at < e.kept || at >= len(e.list) || e.Bytes.oneIn(2)) {
		at = len(e.list) - 1 - int(e.fruitful[e.Bytes.below(min(e.noted, len(e.fruitful)))])
	}
	if at < e.kept || at >= len(e.list) || e.isFixed(at) || e.Bytes.oneIn(4) {
		at = e.anywhere()
	}
	// A few draws leave an unread file some chance, since it may only be refused as an empty one is.
	for draws := 3; draws > 0 && e.Unread>>at&1 != 0; draws-- {
		at = e.anywhere()
	}
	return at
}

// anywhere chooses any part that may change.
func (e *Editor) anywhere() int {
	at := e.kept + e.Bytes.below(len(e.list)-e.kept)
	for e.isFixed(at) { // a main part comes last
		at++
	}
	return at
}

// lender chooses a part to borrow. Relatives mostly have the kept parts too, which are seldom of use twice.
func (e *Editor) lender(from []input.Part) int {
	if e.kept == 0 || e.Bytes.oneIn(4) {
		return e.Bytes.below(len(from))
	}
	first := min(input.Input{Parts: e.list[e.extras:e.kept]}.Common(input.Input{Parts: from}), len(from)-1)
	return first + e.Bytes.below(len(from)-first)
}

// lend returns bytes that may suit a part, or nil: in a list any part's, and else those of the second input's like part. Now
// and then they are another of the seed's files, since one often names what is in another.
func (e *Editor) lend(at int) []byte {
	if e.form.List {
		return e.borrow().Data
	} else if e.hasFiles() && e.Bytes.oneIn(8) {
		return e.list[e.anywhere()].Data
	}
	return e.likePart(at)
}

// hasFiles reports whether the mutant has several.
func (e *Editor) hasFiles() bool { return len(e.list) > 1 && e.list[len(e.list)-2].Kind == input.File }

func (e *Editor) likePart(at int) []byte {
	if like := slices.IndexFunc(e.other, e.list[at].IsLike); like >= 0 {
		return e.other[like].Data
	}
	return nil
}

// borrow returns a part of the second input or of the mutant, which is not empty.
func (e *Editor) borrow() input.Part {
	from := e.other
	if len(from) == 0 || e.Bytes.oneIn(4) {
		from = e.list[e.extras:]
	}
	return from[e.lender(from)]
}

// lineEnd is the CRLF or LF that ends data, if any does.
func lineEnd(data []byte) []byte {
	if bytes.HasSuffix(data, []byte("\r\n")) {
		return data[len(data)-2:]
	}
	return data[len(bytes.TrimSuffix(data, []byte("\n"))):]
}

// keptEnd is the end that a change leaves to a part. A line in a list mostly keeps its own,
// without which the program would wait for more and take the next part for the rest of it.
func (e *Editor) keptEnd(at int) []byte {
	if !e.form.List || e.Bytes.oneIn(16) {
		return nil
	}
	return lineEnd(e.list[at].Data)
}

// changeBytes mutates one part.
func (e *Editor) changeBytes(change func(m *Mutator, dst, src, other []byte) ([]byte, int)) (stacked int) {
	at := e.pick()
	data, end := e.list[at].Data, e.keptEnd(at)
	switch {
	case e.single(e.list): // Focus has done it once for all mutants
	case at == e.fresh:
		e.Bytes.Focus(data, e.replaced)
	default:
		e.Bytes.Focus(data, nil)
	}
	changed, stacked := change(e.Bytes, e.arena.Room(), data[:len(data)-len(end)], e.lend(at))
	e.set(at, append(changed, end...))
	return stacked
}

// set mends and keeps a part's new bytes, which lie in the arena's room.
func (e *Editor) set(at int, changed []byte) []byte {
	if e.mend != nil && !e.moved {
		changed = e.mend(at, changed)
	}
	e.list[at].Data = e.arena.Keep(changed)
	return e.list[at].Data
}
