package client

import (
	"slices"

	"spotfuzz/internal/target/calllist"
)

// list returns the steps, as many as a list may have.
func (r *recorder) list() calllist.List {
	steps, count := r.steps, 0
	for i, s := range steps {
		if count += 1 + len(s.before); count > calllist.MaxSteps {
			steps = steps[:i]
			break
		}
	}
	return nest(steps, 0)
}

// nest makes a loop of each step that was repeated until its result changed, around those that first came meanwhile.
func nest(steps []*step, depth int) (list calllist.List) {
	for len(steps) > 0 {
		s, rest := steps[0], steps[1:]
		made := s.Step
		if test, than, loops := s.test(); loops && depth < calllist.MaxDepth {
			inside := slices.IndexFunc(rest, func(other *step) bool { return other.first > s.last })
			if inside < 0 {
				inside = len(rest)
			}
			made.Block, made.Test, made.Than, made.Body = calllist.While, test, than, nest(rest[:inside], depth+1)
			rest = rest[inside:]
		}
		list, steps = append(append(list, s.before...), made), rest
	}
	return list
}

// test returns one that the step's first result passes and its last does not.
func (s *step) test() (_ calllist.Test, than int32, loops bool) {
	switch first, last := int32(s.firstResult), int32(s.lastResult); {
	case s.first == s.last || first == last:
		return "", 0, false
	case s.isPointer:
		return "!=", 0, last == 0
	case first > 0:
		return ">", 0, last <= 0
	}
	return "==", 0, int32(s.firstResult) == 0
}
