package shrink

import (
	"slices"

	"spotfuzz/internal/target/input"
)

// Input drops all the parts that it can while same holds, and then shrinks each that is left.
// No single part or byte of the result can go. With an error, it returns the best so far. Progress may be nil.
func Input(form input.Form, in input.Input, progress func(done, total int), same func(input.Input) (bool, error)) (input.Input, error) {
	in, err := DropParts(form, in, same)
	if err == nil {
		in, err = dropLetters(form, in, same)
	}
	for i := 0; i < len(in.Parts) && err == nil; i++ {
		var data []byte
		shrink := shrinkBytes
		if in.Parts[i].Kind == input.Request {
			shrink = shrinkRequest
		}
		data, err = shrink(in.Parts[i].Data, func(done, total int) {
			if progress != nil {
				progress(i*total+done, len(in.Parts)*total)
			}
		}, func(data []byte) (bool, error) { return same(in.With(i, data)) })
		in = in.With(i, data)
	}
	if err != nil {
		return in, err
	}
	return DropParts(form, in, same) // a shorter part may have made another needless
}

// With no order left, threads race freely. A result that they give half of the time passes so many tries once in 256.
const unorderedTries = 8

// DropParts removes halves of the parts that the form does not need, then quarters and so on, and single parts until none can go.
func DropParts(form input.Form, in input.Input, same func(input.Input) (bool, error)) (input.Input, error) {
	for run := max(len(in.Parts)/2, 1); run > 0; {
		before := len(in.Parts)
		for at := before - run; at >= 0; at -= run {
			if slices.ContainsFunc(in.Parts[at:at+run], form.Needs) {
				continue
			}
			shorter := input.Input{Parts: slices.Concat(in.Parts[:at], in.Parts[at+run:])}
			kept, err := same(shorter)
			for try := 1; kept && err == nil && try < unorderedTries && in.Has(input.Order) && !shorter.Has(input.Order); try++ {
				kept, err = same(shorter)
			}
			if err != nil {
				return in, err
			}
			if kept {
				in = shorter
			}
		}
		if run > 1 || len(in.Parts) == before {
			run /= 2
		}
	}
	return in, nil
}

// DropCommands is DropParts for an input's options and variables alone.
func DropCommands(in input.Input, same func(input.Input) (bool, error)) (input.Input, error) {
	n := in.Commands()
	whole := func(start input.Input) input.Input {
		return input.Input{Parts: slices.Concat(start.Parts, in.Parts[n:])}
	}
	start, err := DropParts(input.Form{}, input.Input{Parts: in.Parts[:n]}, func(start input.Input) (bool, error) { return same(whole(start)) })
	return whole(start), err
}
