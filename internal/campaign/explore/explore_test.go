package explore

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"spotfuzz/internal/target/input"
)

func TestBytesThatMoveAFaultAreNamedByTheirPlaceInTheFile(t *testing.T) {
	list := input.Form{List: true}
	crash := list.Of([]byte("login"), []byte("get 7"))
	examine := func(in input.Input) (*Fault, error) {
		if string(in.Parts[0].Data) != "login" || len(in.Parts) != 2 {
			return nil, nil
		}
		return &Fault{Measures: map[Measure]int64{Address: int64(in.Parts[1].Data[4])}}, nil
	}
	fault, _ := examine(crash)
	e := &explorer{Config: Config{Crash: crash, Form: list, Examine: examine, Keep: func(input.Input, string) error { return nil }}, ctx: t.Context(), findings: newFindings(fault)}
	err := errors.Join(e.probe(0, 0, 5), e.probe(1, 0, 5))
	if got, want := e.findings.Spreads[Address].Bytes, bytes.IndexByte(list.Bytes(crash), '7'); err != nil || !slices.Equal(got, []int{want}) {
		t.Errorf("got the bytes %v, want %d: %v", got, want, err)
	}
}
