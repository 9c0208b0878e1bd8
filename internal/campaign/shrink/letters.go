package shrink

import (
	"regexp"
	"slices"

	"spotfuzz/internal/target/input"
)

var cluster = regexp.MustCompile(`^-[[:alpha:]]{2,}$`)

// dropLetters removes the needless options from clusters such as "-wuq", which usage lines teach. A word is a cluster
// if its letters do as well apart. So a long option with one dash stays whole, though the program takes abbreviations.
func dropLetters(form input.Form, in input.Input, same func(input.Input) (bool, error)) (input.Input, error) {
	for i, part := range slices.Backward(in.Parts) {
		if part.Kind != input.Option || !cluster.MatchString(part.Name) {
			continue
		}
		with := func(letters input.Input) input.Input {
			return input.Input{Parts: slices.Concat(in.Parts[:i], letters.Parts, in.Parts[i+1:])}
		}
		var letters input.Input
		for _, letter := range part.Name[1:] {
			letters.Parts = append(letters.Parts, input.Part{Kind: input.Option, Name: "-" + string(letter)})
		}
		kept, err := same(with(letters))
		if kept && err == nil {
			letters, err = DropParts(form, letters, func(fewer input.Input) (bool, error) { return same(with(fewer)) })
			in = with(letters)
		}
		if err != nil {
			return in, err
		}
	}
	return in, nil
}
