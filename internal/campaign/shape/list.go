package shape

import (
	"bytes"
	"slices"

	"spotfuzz/internal/campaign/codec"
	"spotfuzz/internal/target/messages"
)

// A list of messages has no fields of its own. Each message is a span of the kind
// codec.Message, and so has a view and a shape as an encoded span does.

func messageSpans(list []byte) (spans []Span) {
	at := 0
	for _, message := range messages.Parse(nil, list) {
		at += messages.HeaderSize + len(message)
		if len(message) > 0 && len(spans) < maxEncoded {
			spans = append(spans, Span{at - len(message), at})
		}
	}
	return spans
}

func (s *Shape) isList() bool { return len(s.Encoded) > 0 && s.Encoded[0].Codec.Kind == codec.Message }

// RecogniseList is Recognise for an input that is a list of messages.
func (v *View) RecogniseList() {
	for _, span := range messageSpans(v.Data) {
		if !v.Shape.encodes(span) {
			v.Shape.Encoded = append(v.Shape.Encoded, Encoded{span, codec.Codec{Kind: codec.Message}, new(Shape)})
			v.Inner(len(v.Shape.Encoded) - 1).Recognise()
		}
	}
}

// DropPlainMessages forgets the messages of which nothing has been learned.
func (s *Shape) DropPlainMessages() {
	s.Encoded = slices.DeleteFunc(s.Encoded, func(e Encoded) bool { return e.Codec.Kind == codec.Message && e.Inner.Empty() })
}

// inheritList gives each message of a mutant the shape of the one that it is most like,
// since messages are also repeated and reordered.
func (v *View) inheritList(mutant []byte) *Shape {
	heir := new(Shape)
	for _, span := range messageSpans(mutant) {
		message, best, most := span.of(mutant), -1, 0
		for i, e := range v.Shape.Encoded {
			if shared := likeness(e.Span.of(v.Data), message); shared > most {
				best, most = i, shared
			}
		}
		if best < 0 {
			continue
		}
		e, model := v.Shape.Encoded[best], v.Inner(best)
		if model != nil && !bytes.Equal(model.Data, message) {
			e.Inner = model.Inherit(message)
		}
		e.Span = span
		heir.Encoded = append(heir.Encoded, e)
	}
	heir.DropPlainMessages()
	return heir
}

// likeness is the share, in hundredths, of a's bytes that b has at the same distance from its start or its end.
func likeness(a, b []byte) int {
	shared := 0
	for i := range a {
		fromEnd := len(b) - len(a) + i
		if i < len(b) && a[i] == b[i] || fromEnd >= 0 && a[i] == b[fromEnd] {
			shared++
		}
	}
	return 100 * shared / max(len(a), 1)
}
