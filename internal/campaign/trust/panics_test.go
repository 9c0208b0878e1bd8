package trust

import (
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

func TestUnusualPanicsAreJudgedFirst(t *testing.T) {
	run := func(edges ...uint32) *exec.Result {
		r := new(exec.Result)
		for _, edge := range edges {
			r.Hits = append(r.Hits, exec.Hit{Edge: edge, Count: 1})
		}
		return r
	}
	p := &panics{edges: []uint32{1}, wasted: mostWasted}
	p.expected.Add(run(1, 2).Hits)
	for name, r := range map[string]*exec.Result{"expected": run(1, 2), "no panic": run(2, 4), "usual": run(1, 3), "unusual": run(1, 7, 8, 9)} {
		if p.review(input.Form{}.Of([]byte(name)), r, nil); r.Status != exec.Exited {
			t.Errorf("%s: it was judged with no time to do so", name)
		}
	}
	for _, want := range []string{"unusual", "usual", ""} {
		if f, _ := p.next(); string(f.Input.Flat(nil)) != want {
			t.Errorf("got %q, want %q", f.Input, want)
		}
	}
	p.fatal.Add(run(1, 7, 8, 9).Hits)
	again := run(1, 7, 8, 9)
	if p.review(input.Input{}, again, nil); again.Status != exec.Crashed {
		t.Error("a run on the path of a fatal panic is no crash")
	}
}
