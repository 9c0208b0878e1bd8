package shrink

import (
	"slices"
	"strings"
	"testing"

	"spotfuzz/internal/target/input"
)

func TestClustersLoseNeedlessLetters(t *testing.T) {
	form := input.Form{Extras: []input.Kind{input.Option}}
	options := func(in input.Input) (names []string) {
		for _, part := range in.Parts[:in.Commands()] {
			names = append(names, part.Name)
		}
		return names
	}
	in := form.Of(nil)
	for _, name := range []string{"-uwq", "-gray", "-xy"} {
		in.Parts = form.Add(in.Parts, input.Part{Kind: input.Option, Name: name})
	}
	small, err := Input(form, in, nil, func(in input.Input) (bool, error) {
		names := options(in)
		all := strings.Join(names, "")
		return strings.Contains(all, "w") && strings.Contains(all, "x") && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-gr") }), nil
	})
	if got := options(small); err != nil || !slices.Equal(got, []string{"-w", "-gray", "-x"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
