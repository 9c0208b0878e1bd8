package settings

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/target/input"
)

func TestChangesKeepTheDataAndShunBadKnobs(t *testing.T) {
	form := input.Form{Kind: input.File, Extras: []input.Kind{input.Option, input.Variable, input.Fault}}
	catalogue := &Catalogue{Knobs: []*Knob{
		{Kind: input.Option, Name: "-a", Works: true}, {Kind: input.Option, Name: "-n @@", Works: true}, {Kind: input.Variable, Name: "MODE", Works: true},
		{Kind: input.Option, Name: "--help"}, {Kind: input.Option, Name: "--wait", Works: true},
	}}
	c := Changer{Catalogue: catalogue, Form: form, Bytes: mutate.New(1, nil), Rand: rand.New(rand.NewPCG(1, 2))}
	plain := input.Input{Parts: form.Add(form.Of([]byte("data")).Parts, input.Part{Kind: input.Fault, Name: "malloc"})}
	seed, other := plain, plain
	for range 5000 {
		before := seed.Clone()
		mutant, drawn := c.Change(seed, other)
		n := mutant.Commands()
		if !seed.Equal(before) || n > maxSettings || !plain.Equal(input.Input{Parts: mutant.Parts[n:]}) || !form.Parse(nil, form.Bytes(mutant)).Equal(mutant) {
			t.Fatalf("%q became %q", before, mutant)
		}
		status := exec.Exited
		for _, p := range mutant.Parts[:n] {
			if bytes.IndexByte(p.Data, 0) >= 0 || len(p.Data) > maxValue || len(p.Data) > 0 && !HasValue(p) {
				t.Fatalf("%q has a bad value", p)
			}
			if p.Name == "--wait" {
				status = exec.TimedOut
			}
		}
		if Observe(drawn, status); status == exec.Exited {
			seed, other = mutant, seed
		}
	}
	for _, bad := range catalogue.Knobs[3:] {
		if good := catalogue.Knobs[0]; bad.Runs == 0 || bad.Runs > good.Runs/4 {
			t.Errorf("%s was drawn %d times, and %s %d times", bad.Name, bad.Runs, good.Name, good.Runs)
		}
	}
}
