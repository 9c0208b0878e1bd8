package calllist

import (
	"slices"
	"strings"

	"spotfuzz/internal/target/input"
)

// Input makes one that has the list, and data for it. The list's text is the names of its Call parts, end to end.
func (l List) Input(main input.Part) (in input.Input) {
	for piece := range slices.Chunk([]byte(l.String()), input.MaxName) {
		in.Parts = append(in.Parts, input.Part{Kind: input.Call, Name: string(piece)})
	}
	in.Parts = append(in.Parts, main)
	return in
}

// TextOf returns that of an input's list. It is empty if the input has none.
func TextOf(in input.Input) string {
	var text strings.Builder
	for _, part := range in.Parts[:in.Commands()] {
		if part.Kind == input.Call {
			text.WriteString(part.Name)
		}
	}
	return text.String()
}
