package calls

import (
	"slices"
	"sort"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A shape is what an argument points to just before its call, for some data. It is looked at as far as it is asked about.
type shape struct {
	*explorer
	// before ends by copying the argument to a variable, since a field of a field cannot be named.
	before plan
	at     spot
	object calllist.Place
	data   []byte
	words  map[int]calllist.Description
}

func (e *explorer) shapeOf(p plan, i int, v calllist.Value, data []byte) *shape {
	object, at := p.namer().fresh("object"), spot{i, p[i].depth}
	return &shape{e, p[:i].insert(at, assign(object, v)), spot{i + 1, at.depth}, object, data, map[int]calllist.Description{}}
}

// wordAt describes the word that an offset is in.
func (s *shape) wordAt(offset int) calllist.Description {
	offset -= offset % s.word
	if _, isKnown := s.words[offset]; !isKnown {
		s.words[offset] = s.describe(s.before, s.at, field(s.object, offset, 0), s.data)
	}
	return s.words[offset]
}

// isSmaller reports whether it is a block of the heap with less than a size. A part of a block cannot be freed.
func (s *shape) isSmaller(size int) bool {
	args := []calllist.Value{variable(s.object)}
	p := s.before.insert(s.at,
		node{Step: calllist.Step{Function: "malloc_usable_size", Args: args, Block: calllist.If, Test: "<", Than: int32(size)}},
		node{calllist.Step{Function: "free", Args: args}, 1}, node{exitWith(number(reached)).Step, 1})
	return s.request(p, s.data, s.strictest(), 0).Last().ExitCode == reached
}

// size is 0 for what is no block of the heap.
func (s *shape) size() int {
	const most = 1 << 30
	if !s.isSmaller(most) {
		return 0
	}
	return sort.Search(most, func(size int) bool { return s.isSmaller(size + 1) })
}

func isFollowed(member api.Field) bool {
	return member.Kind != api.Unknown && member.Kind != api.Float && !member.Kind.IsNumber()
}

// contradicts reports whether it has a number where some code follows a pointer, or a pointer of which that reads a part.
func (s *shape) contradicts(member api.Field) bool {
	if isFollowed(member) {
		return s.wordAt(member.Offset) >= calllist.One && s.wordAt(member.Offset) <= calllist.Large
	}
	return member.Kind.IsNumber() && member.Size > 0 && member.Size < s.word && s.wordAt(member.Offset) > calllist.Large
}

// leadsOn reports whether it has a pointer where some code follows one.
func (s *shape) leadsOn(p api.Param) bool {
	return slices.ContainsFunc(p.Fields, func(member api.Field) bool { return isFollowed(member) && s.wordAt(member.Offset) > calllist.Large })
}
