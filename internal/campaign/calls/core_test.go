package calls

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/symptom"
)

// lettersOf has an edge for each letter of the data.
func lettersOf(m *machine, _ []int64) int64 {
	for _, letter := range m.data {
		m.takes(string(letter), true)
	}
	return 0
}

// chain is a library whose items are the letters of the data.
var chain = script{
	"doc_open":  {"dbl", api.Creates, func(*machine, []int64) int64 { return scriptedPage }},
	"doc_slurp": {"vd", api.Other, lettersOf},
	"doc_print": {"vd", api.Inspects, lettersOf},
	"doc_index": {"vd", api.Edits, func(m *machine, _ []int64) int64 { m.state["indexed"] = 1; return 0 }},
	"doc_search": {"vd", api.Inspects, func(m *machine, _ []int64) int64 {
		m.faultIf(m.state["indexed"] == 0, symptom.Refusal)
		return 0
	}},
	"doc_first": {"ed", api.Inspects, func(m *machine, _ []int64) int64 { return int64(min(len(m.data), 1)) * 2 * scriptedPage }},
	"item_next": {"ee", api.Inspects, func(m *machine, args []int64) int64 {
		if int(args[0]/scriptedPage)-1 >= len(m.data) {
			return 0
		}
		return args[0] + scriptedPage
	}},
	"item_get_kind": {"ve", api.Inspects, func(m *machine, args []int64) int64 {
		m.takes("mark", m.data[args[0]/scriptedPage-2] == '!')
		return 0
	}},
	"doc_free": {"vd", api.Destroys, func(*machine, []int64) int64 { return 0 }},
}

const chainCore = "d = doc_open(data, size); doc_slurp(d); "

// growerOf is for a campaign that has reached all that some inputs do. Reach adds one.
func growerOf(t *testing.T, s script, best input.Input) (_ *Grower, reach func(input.Input) (isNew bool)) {
	l, reached := s.library(), map[uint32]bool{}
	p, data := l.planOf(best)
	l.Lists = []Found{{p.list(), data}}
	countNew := func(hits []exec.Hit) int {
		return len(slices.DeleteFunc(slices.Clone(hits), func(hit exec.Hit) bool { return reached[hit.Edge] }))
	}
	reach = func(in input.Input) bool {
		hits := s.run(t, in).result.Hits
		isNew := countNew(hits) > 0
		for _, hit := range hits {
			reached[hit.Edge] = true
		}
		return isNew
	}
	reach(best)
	return NewGrower(l, s.lab(t), rand.New(rand.NewPCG(1, 1)), countNew), reach
}

func TestFindsLoseTheCallsThatTheyDoNotNeed(t *testing.T) {
	g, _ := growerOf(t, chain, inputOf(t, chainCore+"doc_print(d); doc_free(d)", "abc"))
	for _, c := range []struct {
		shorten           func(input.Input) (input.Input, bool, error)
		calls, data, want string // want is empty if all must stay
	}{
		{g.Core, "doc_print(d); i = doc_first(d); item_get_kind(i); ", "abc", chainCore + "doc_free(d);"},
		{g.Core, "", "abc", ""},
		{g.Needed, "doc_print(d); ", "abx", ""},
		{g.Needed, "doc_print(d); doc_first(d); ", "abc", chainCore + "doc_first(d); doc_free(d);"},
		{g.Needed, "doc_index(d); doc_print(d); doc_search(d); ", "abc", chainCore + "doc_index(d); doc_search(d); doc_free(d);"},
	} {
		shorter, ok, err := c.shorten(inputOf(t, chainCore+c.calls+"doc_free(d)", c.data))
		if got := calllist.TextOf(shorter); err != nil || ok != (c.want != "") || ok && got != c.want {
			t.Errorf("%q on %q gives %q, %v, %v; want %q", c.calls, c.data, got, ok, err, c.want)
		}
	}
}

func TestGettersSeeEachItemOfAWalk(t *testing.T) {
	g, reach := growerOf(t, chain, inputOf(t, chainCore+"doc_free(d)", "abc"))
	for g.CanExplore() {
		if err := g.Explore(func(in input.Input) error { reach(in); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	var texts []string
	for _, c := range g.Crossings() {
		in := g.Blank(c)
		if texts = append(texts, calllist.TextOf(in)); reach(in.With(len(in.Parts)-1, []byte("abcabc!a"))) && strings.Contains(calllist.TextOf(in), "while") {
			return
		}
	}
	t.Errorf("none of these gets to a late item:\n%s", strings.Join(texts, "\n"))
}
