package dialog

import (
	"bytes"
	"cmp"
	"slices"

	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// Pair is an input's runs in the two worlds.
type Pair struct {
	Input       input.Input
	Here, There Run
}

// RunTwice leaves the second world alone if the program has said nothing.
func RunTwice(in input.Input, run Runner) (p Pair, err error) {
	p.Input = in
	if p.Here, err = run(in, false); err == nil && len(p.Here.RepliesBefore(len(in.Parts))) > 0 {
		p.There, err = run(in, true)
	}
	return p, err
}

// Bind gives tickets to the messages that have values as literals, if that changes the run in the second world.
// The bytes stay as they are, and so does the run in the stored world.
func (p Pair) Bind(run Runner) (_ Pair, err error) {
	bound, s := p, scriptOf(p.Input)
	values := valuesOf(p.Here.Transcript, p.There.Transcript)
	for i := 0; i < len(s.list) && len(values) > 0; i++ {
		step, data := s.step(i), s.list[i].Data
		for _, v := range values {
			v, ok := v.before(i, bound.Here, bound.There)
			if ok {
				v, ok = v.within(data)
			}
			// A ticket's stand-in may be an older value, which is not sent.
			if !ok || bytes.Contains(step.Fill(data, v.there.Replies), v.there.Bytes()) || !bytes.Contains(step.Fill(data, v.here.Replies), v.here.Bytes()) {
				continue
			}
			if t, ok := v.ticket(); ok {
				step = step.WithTicket(t)
			}
		}
		if part := step.Part(data); len(step.Tickets) > 0 && part.Name != s.list[i].Name {
			s = s.replace(i, part)
			bound.Input = s.input()
			// Its later replies may now be there too.
			if bound.There, err = run(bound.Input, true); err != nil {
				return p, err
			}
			values = valuesOf(bound.Here.Transcript, bound.There.Transcript)
		}
	}
	if bound.There.endsLike(p.There) && p.There.Path != 0 {
		return p, nil
	}
	return bound, nil
}

// A place is where a message may have a stale value.
type place struct {
	value
	message, from, to int
	rank              int // lower is likelier
}

// Refresh returns at most most inputs, the likeliest first. Each has a ticket in one place of a
// message from first on, and wherever later messages have the same bytes as were there.
func (p Pair) Refresh(first, most int) (trials []input.Input) {
	s := scriptOf(p.Input)
	var places []place
	for _, v := range valuesOf(p.Here.Transcript, p.There.Transcript) {
		for i := max(v.after+1, first); i < len(s.list); i++ {
			if v, _ := v.before(i, p.Here, p.There); !bytes.Contains(s.step(i).Fill(s.list[i].Data, v.here.Replies), v.here.Bytes()) {
				places = append(places, placesFor(v, i, s.list[i].Data)...)
			}
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Or(a.rank-b.rank, a.message-b.message) })
	for _, at := range places[:min(len(places), most)] {
		if trial, ok := p.refreshAt(s, at); ok {
			trials = append(trials, trial.input())
		}
	}
	return trials
}

func (p Pair) refreshAt(s script, at place) (_ script, ok bool) {
	const shortestRepeated = 4 // fewer bytes come again by chance
	stale := s.list[at.message].Data[at.from:at.to]
	for i := at.message; i < len(s.list) && (i == at.message || len(stale) >= shortestRepeated); i++ {
		data, fresh := s.list[i].Data, at.here.Bytes()
		if !bytes.Contains(data, stale) {
			continue
		}
		if i == at.message {
			data = slices.Concat(data[:at.from], fresh, data[at.to:])
		} else {
			data = bytes.ReplaceAll(data, stale, fresh)
		}
		v, _ := at.before(i, p.Here, p.There)
		if t, learned := v.ticket(); learned {
			s, ok = s.replace(i, s.step(i).WithTicket(t).Part(data)), true
		}
	}
	return s, ok
}

// placesFor ranks the spans of a message by their likeness to a value.
func placesFor(v value, message int, data []byte) (places []place) {
	const searched = 1024 // a token comes in a header
	const same, alike, other = 0, 1, 2
	fresh, data := v.here.Bytes(), data[:min(len(data), searched)]
	add := func(from, to, rank int) { places = append(places, place{v, message, from, to, rank}) }
	if !v.isWord || !isText(data) {
		for from := 0; from+len(fresh) <= len(data) && len(fresh) > 1; from++ {
			if from == v.here.From || from+len(fresh) == len(data) {
				add(from, from+len(fresh), same)
			} else {
				add(from, from+len(fresh), other)
			}
		}
	}
	if !v.isWord {
		return places
	}
	for _, word := range messages.Words(data) {
		for from := word[0]; from < word[1]; from++ {
			for to := from + 1; to <= word[1] && (from == word[0] || !messages.IsWordByte(data[from-1])); to++ {
				switch isAlike := messages.IsAlike(data[from:to], fresh); {
				case to < word[1] && messages.IsWordByte(data[to]):
				case isAlike && to-from == len(fresh):
					add(from, to, same)
				case isAlike || to-from == len(fresh):
					add(from, to, alike)
				case to == word[1] && from > 0:
					add(from, to, other)
				}
			}
		}
	}
	return places
}
