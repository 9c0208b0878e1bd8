package mutate

import (
	"bytes"
	"slices"
)

// listChanges are the changes to a list as a whole, each as often as it is listed.
// One returns false if it does not apply.
var listChanges = []func(*Lists) bool{
	(*Lists).drop, (*Lists).drop, (*Lists).repeat, (*Lists).swap, (*Lists).move,
	(*Lists).insertBorrowed, (*Lists).insertBorrowed, (*Lists).insertBorrowed, (*Lists).replace,
	(*Lists).insertToken, (*Lists).renameToken, (*Lists).split, (*Lists).join,
}

// changeList makes one change to the list, and so returns 1.
func (l *Lists) changeList() int {
	if len(l.list) == 0 {
		l.list = append(l.list, []byte{byte(l.bytes.next())})
		return 1
	}
	for !listChanges[l.bytes.below(len(listChanges))](l) {
	}
	return 1
}

// gap returns a place to insert at: often just after the fresh message, or at the end.
func (l *Lists) gap() int {
	switch l.bytes.below(4) {
	case 0:
		return len(l.list)
	case 1:
		return l.bytes.below(len(l.list) + 1)
	}
	return l.pick() + 1
}

func (l *Lists) insert(at int, added ...[]byte) bool {
	if len(l.list)+len(added) > maxMessages {
		return false
	}
	l.list = slices.Insert(l.list, at, added...)
	return true
}

// drop removes a message, or now and then a run of them, but never all.
func (l *Lists) drop() bool {
	if len(l.list) < 2 {
		return false
	}
	n := 1
	if l.bytes.oneIn(4) {
		n += l.bytes.below(len(l.list) - 1)
	}
	at := l.bytes.below(len(l.list) - n + 1)
	l.list = slices.Delete(l.list, at, at+n)
	return true
}

// repeat says a message again. Many repeats are rare, since every later run of a seed pays for them.
func (l *Lists) repeat() bool {
	at, times := l.pick(), 1+l.bytes.below(2)
	if l.bytes.oneIn(64) {
		times = l.bytes.below(300)
	}
	return l.insert(at, slices.Repeat(l.list[at:at+1], times)...)
}

func (l *Lists) swap() bool {
	a, b := l.pick(), l.bytes.below(len(l.list))
	l.list[a], l.list[b] = l.list[b], l.list[a]
	return a != b
}

func (l *Lists) move() bool {
	from, to := l.pick(), l.bytes.below(len(l.list))
	message := l.list[from]
	l.list = slices.Insert(slices.Delete(l.list, from, from+1), to, message)
	return from != to
}

func (l *Lists) insertBorrowed() bool { return l.insert(l.gap(), l.borrow()) }

func (l *Lists) replace() bool {
	l.list[l.pick()] = l.borrow()
	return true
}

// insertToken adds a message that is one word of the dictionary, ended as another message is.
func (l *Lists) insertToken() bool {
	token := l.bytes.token()
	return token != nil && l.insert(l.gap(), l.keep(append(append(l.room(), token...), lineEnd(l.list[l.pick()])...)))
}

// renameToken adds a copy of a message with another first word: a new command, with arguments that are known to parse.
func (l *Lists) renameToken() bool {
	token, model := l.bytes.token(), l.borrow()
	wordEnd := bytes.IndexAny(model, " \r\n")
	return token != nil && wordEnd >= 0 && l.insert(l.gap(), l.keep(append(append(l.room(), token...), model[wordEnd:]...)))
}

// split makes a message arrive in two reads.
func (l *Lists) split() bool {
	at := l.pick()
	message := l.list[at]
	if len(message) < 2 || len(l.list) >= maxMessages {
		return false
	}
	cut := 1 + l.bytes.below(len(message)-1)
	l.list[at] = message[cut:]
	return l.insert(at, message[:cut])
}

// join makes two messages arrive in one read.
func (l *Lists) join() bool {
	at := l.pick()
	if at+1 == len(l.list) {
		return false
	}
	l.list = slices.Replace(l.list, at, at+2, l.keep(append(append(l.room(), l.list[at]...), l.list[at+1]...)))
	return true
}
