package shrink

import (
	"testing"

	"spotfuzz/internal/target/input"
)

func TestTheLastSwitchOutlastsLuckyRaces(t *testing.T) {
	form := input.Form{Kind: input.File, Extras: []input.Kind{input.Order}}
	in := input.Input{Parts: []input.Part{{Kind: input.Order, Name: "needless"}, {Kind: input.Order, Name: "needed"}, {Kind: input.File}}}
	free := 0
	small, err := DropParts(form, in, func(in input.Input) (bool, error) {
		if !in.Has(input.Order) {
			free++
			return free%3 != 0, nil
		}
		return in.Parts[len(in.Parts)-2].Name == "needed", nil
	})
	if err != nil || len(small.Parts) != 2 || small.Parts[0].Name != "needed" {
		t.Errorf("%v is left, with the error %v", small, err)
	}
}
