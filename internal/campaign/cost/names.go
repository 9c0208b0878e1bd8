package cost

import (
	"bytes"

	"spotfuzz/internal/campaign/shape"
)

// An entity, a macro or a link is defined once and copied for each use, which multiplies two lengths. No single span shows that.

// firstMention is where the data first has the same whole word.
func firstMention(data []byte, word shape.Span) shape.Span {
	for at := 0; at < word.From; at++ {
		at += bytes.Index(data[at:], data[word.From:word.To])
		if found := token(data, at); found.Len() == word.Len() {
			return found
		}
	}
	return word
}

// pickDefinition guesses at a word of what is meant by the name at an index: it soon follows an earlier mention.
func (s *Search) pickDefinition(data []byte, at int) (_ shape.Span, found bool) {
	const reach = 12
	if !inWord(data[at]) {
		return shape.Span{}, false
	}
	name := token(data, at)
	for at = firstMention(data, name).To + s.Rand.IntN(reach); at < name.From; at++ {
		if inWord(data[at]) {
			return token(data, at), true
		}
	}
	return shape.Span{}, false
}

// defineAndUse repeats a name with the marks around it, as in "&name;" or "$name", and a word of its definition. It may find none.
func (s *Search) defineAndUse(data []byte) []repeat {
	const draws = 16
	for range draws {
		at := s.Rand.IntN(len(data))
		for at < len(data) && (at == 0 || !isMark(data[at-1]) || !inWord(data[at])) {
			at++
		}
		if at == len(data) {
			continue
		}
		definition, found := s.pickDefinition(data, at)
		if !found {
			continue
		}
		use := shape.Span{From: at - 1, To: min(token(data, at).To+1, len(data))}
		if s.oneIn(4) {
			use = between(data, at, '\n')
		}
		if definition.To <= use.From {
			return []repeat{plainRepeat(data, definition), plainRepeat(data, use)}
		}
	}
	return nil
}
