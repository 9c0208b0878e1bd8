package mutate

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/input"
)

// listChanges are the changes to a list as a whole, each as often as it is listed.
// One returns false if it does not apply.
var listChanges = []func(*Editor) bool{
	(*Editor).drop, (*Editor).drop, (*Editor).repeat, (*Editor).swap, (*Editor).move,
	(*Editor).insertBorrowed, (*Editor).insertBorrowed, (*Editor).insertBorrowed, (*Editor).replace,
	(*Editor).insertToken, (*Editor).renameToken, (*Editor).split, (*Editor).join,
}

// changeList makes one change to the list, and so returns 1.
func (e *Editor) changeList() int {
	if e.moved = true; e.isEmpty() {
		e.list = append(e.list, e.form.Of([]byte{byte(e.Bytes.next())}).Parts...)
		return 1
	}
	for !listChanges[e.Bytes.below(len(listChanges))](e) {
	}
	return 1
}

// gap returns a place to insert at: often just after the fresh part, or at the end.
func (e *Editor) gap() int {
	switch e.Bytes.below(4) {
	case 0:
		return len(e.list)
	case 1:
		return e.kept + e.Bytes.below(len(e.list)-e.kept+1)
	}
	return e.pick() + 1
}

func (e *Editor) insert(at int, added ...input.Part) bool {
	if len(e.list)+len(added) > maxParts {
		return false
	}
	e.list = slices.Insert(e.list, at, added...)
	return true
}

// drop removes a part, or now and then a run of them, but never all.
func (e *Editor) drop() bool {
	free := len(e.list) - e.kept
	if free < 2 {
		return false
	}
	n := 1
	if e.Bytes.oneIn(4) {
		n += e.Bytes.below(free - 1)
	}
	at := e.kept + e.Bytes.below(free-n+1)
	e.list = slices.Delete(e.list, at, at+n)
	return true
}

// repeat says a part again. Many repeats are rare, since every later run of a seed pays for them.
func (e *Editor) repeat() bool {
	at, times := e.pick(), 1+e.Bytes.below(2)
	if e.Bytes.oneIn(64) {
		times = e.Bytes.below(300)
	}
	return e.insert(at, slices.Repeat(e.list[at:at+1], times)...)
}

func (e *Editor) swap() bool {
	a, b := e.pick(), e.anywhere()
	e.list[a], e.list[b] = e.list[b], e.list[a]
	return a != b
}

func (e *Editor) move() bool {
	from, to := e.pick(), e.anywhere()
	part := e.list[from]
	e.list = slices.Insert(slices.Delete(e.list, from, from+1), to, part)
	return from != to
}

func (e *Editor) insertBorrowed() bool { return e.insert(e.gap(), e.copyOf(e.borrow())) }

func (e *Editor) replace() bool {
	e.list[e.pick()] = e.copyOf(e.borrow())
	return true
}

// insertToken adds a part that is one word of the dictionary, ended as another part is.
func (e *Editor) insertToken() bool {
	token, model := e.Bytes.Token(), e.list[e.pick()]
	return token != nil && e.insert(e.gap(), e.joined(model, token, lineEnd(model.Data)))
}

// renameToken adds a copy of a part with another first word: a new command, with arguments that are known to parse.
func (e *Editor) renameToken() bool {
	token, model := e.Bytes.Token(), e.borrow()
	wordEnd := bytes.IndexAny(model.Data, " \r\n")
	return token != nil && wordEnd >= 0 && e.insert(e.gap(), e.joined(model, token, model.Data[wordEnd:]))
}

// split makes a part arrive in two reads.
func (e *Editor) split() bool {
	at := e.pick()
	part := e.list[at]
	if len(part.Data) < 2 || len(e.list) >= maxParts {
		return false
	}
	cut := 1 + e.Bytes.below(len(part.Data)-1)
	e.list[at].Data = part.Data[cut:]
	return e.insert(at, with(part, part.Data[:cut]))
}

// join makes two parts arrive in one read.
func (e *Editor) join() bool {
	at := e.pick()
	if at+1 == len(e.list) {
		return false
	}
	e.list = slices.Replace(e.list, at, at+2, e.joined(e.list[at], e.list[at].Data, e.list[at+1].Data))
	return true
}

// with returns a part that is like model, but for its bytes.
func with(model input.Part, data []byte) input.Part {
	model.Data = data
	return model
}

func (e *Editor) copyOf(part input.Part) input.Part { return with(part, e.arena.Copy(part.Data)) }

// joined returns a part like model that has head and then tail.
func (e *Editor) joined(model input.Part, head, tail []byte) input.Part {
	return with(model, e.arena.Keep(append(append(e.arena.Room(), head...), tail...)))
}
