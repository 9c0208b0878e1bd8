package delivery

import (
	"fmt"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/target/input"
)

// Describe has a line for each extra part of an input, for the user to read.
func Describe(form input.Form, in input.Input) (lines []string) {
	for _, part := range in.Parts[:form.CountExtras(in)] {
		alone, text := input.Input{Parts: []input.Part{part}}, part.Name
		switch {
		case part.Kind == input.Call:
			continue
		case part.Kind == input.Option:
			text = safetext.Shell(Options(alone)...)
		case part.Kind == input.Variable:
			text = safetext.Shell(Variables(alone)...)
		case !part.Kind.IsSetting():
			text = fmt.Sprintf("%s, of %d bytes", safetext.Shell(part.Name), len(part.Data))
		}
		lines = append(lines, fmt.Sprintf("%s: %s", part.Kind, text))
	}
	return lines
}
