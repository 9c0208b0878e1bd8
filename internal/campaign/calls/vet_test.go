package calls

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/symptom"
)

// A document is "D", a byte of flags, and items. Each is a kind from "0" to "3", and a byte of value.
func (m *machine) items() int64 { return int64(len(m.data)-2) / 2 }

func (m *machine) kind(item int64) int64  { return int64(m.data[2*(item/scriptedPage)-2] - '0') }
func (m *machine) holds(item int64) int64 { return int64(m.data[2*(item/scriptedPage)-1]) }

func (m *machine) item(index int64) int64 {
	m.faultIf(index < 0 || index >= m.items(), symptom.Refusal)
	return (2 + index) * scriptedPage
}

func (m *machine) flagged(flag byte) bool { return m.takes("flag", m.data[1] == flag) }

// faults is a function that does nothing but crash when something holds.
func faults(signature string, role api.Role, shows symptom.Symptom, when func(*machine, []int64) bool) scripted {
	return scripted{signature, role, func(m *machine, args []int64) int64 {
		m.faultIf(when(m, args), shows)
		return 0
	}}
}

// sets is one that notes a state, if the document has a flag or that is 0.
func sets(role api.Role, state string, flag byte) scripted {
	return scripted{"vd", role, func(m *machine, _ []int64) int64 {
		if flag == 0 || m.flagged(flag) {
			m.state[state] = 1
		}
		return 0
	}}
}

var documents = script{
	"doc_parse": {"dbl", api.Parses, func(m *machine, a []int64) int64 {
		if m.takes("bad", a[1] < 2 || m.data[0] != 'D') {
			return 0
		}
		for i := range m.items() {
			kind := m.kind(m.item(i))
			if m.takes("bad item", kind > 3) {
				return 0
			}
			m.takes(string(rune('0'+kind)), true)
		}
		m.takes("done", true)
		m.faultIf(m.flagged('P'), symptom.Null)
		return scriptedPage
	}},
	"doc_count": {"id", api.Inspects, func(m *machine, _ []int64) int64 { return m.items() }},
	"doc_size":  {"id", api.Inspects, func(m *machine, _ []int64) int64 { return int64(len(m.data)) }},
	"doc_item":  {"edi", api.Inspects, func(m *machine, a []int64) int64 { return m.item(a[1]) }},
	"doc_page":  {"edi", api.Inspects, func(m *machine, a []int64) int64 { return m.item(a[1] - 1) }},
	"doc_first": {"ed", api.Inspects, func(m *machine, _ []int64) int64 { return m.item(0) }},
	"doc_next": {"ed", api.Inspects, func(m *machine, _ []int64) int64 {
		if m.state["at"]++; m.takes("end", m.state["at"] > m.items()) {
			return 0
		}
		return m.item(m.state["at"] - 1)
	}},
	"doc_decode": {"idi", api.Other, func(m *machine, a []int64) int64 {
		m.faultIf(m.takes("special", m.holds(m.item(a[1])) == '!'), symptom.Null)
		return 0
	}},
	"doc_has_title": {"id", api.Inspects, func(m *machine, _ []int64) int64 { return map[bool]int64{true: 1}[m.data[1] != 'U'] }},
	"doc_title":     faults("id", api.Inspects, symptom.Null, func(m *machine, _ []int64) bool { return m.data[1] == 'U' }),
	"doc_author":    faults("id", api.Inspects, symptom.Null, func(m *machine, _ []int64) bool { return m.data[1] != 'A' }),
	"doc_mean":      faults("id", api.Other, symptom.Other, func(m *machine, _ []int64) bool { return m.items() == 0 }),
	"doc_stat":      faults("ido", api.Inspects, symptom.Null, func(m *machine, a []int64) bool { return m.flagged('S') && a[1] < scriptedPage }),
	"doc_render":    faults("id", api.Other, symptom.Null, func(m *machine, _ []int64) bool { return m.flagged('R') && m.state["ready"] == 0 }),
	"doc_notify":    faults("id", api.Other, symptom.Null, func(m *machine, _ []int64) bool { return m.flagged('H') && m.callHost() == 0 }),
	"doc_draw":      faults("id", api.Other, symptom.Null, func(m *machine, _ []int64) bool { return m.callHost() == 0 && m.flagged('H') }),
	"doc_sum":       faults("id", api.Other, symptom.Null, func(m *machine, _ []int64) bool { return m.takes("checked", m.state["checked"] == 1) }),
	"doc_prepare":   sets(api.Other, "ready", 0),
	"doc_check":     sets(api.Other, "checked", 'C'),
	"doc_prune":     {"vd", api.Other, func(m *machine, _ []int64) int64 { m.state["pruned"] = m.state["at"]; return 0 }},
	"item_kind":     {"ie", api.Inspects, func(m *machine, a []int64) int64 { return m.kind(a[0]) }},
	"item_number":   faults("ie", api.Inspects, symptom.Refusal, func(m *machine, a []int64) bool { return m.kind(a[0]) != 1 }),
	"item_print":    faults("ie", api.Inspects, symptom.Refusal, func(m *machine, a []int64) bool { return m.kind(a[0]) == 3 }),
	"item_label":    faults("ie", api.Inspects, symptom.Overwrite, func(m *machine, a []int64) bool { return m.holds(a[0]) > '0' }),
	"item_is_null":  faults("ie", api.Inspects, symptom.Refusal, func(m *machine, a []int64) bool { return m.kind(a[0]) >= 2 }),
	"item_hash": faults("ie", api.Inspects, symptom.Freed, func(m *machine, a []int64) bool {
		return m.kind(a[0]) == 0 && a[0] == (1+m.state["pruned"])*scriptedPage
	}),
}

const parse = "d = doc_parse(data, size); "

func documentsLibrary(t testing.TB) *Library {
	l := documents.library()
	p, data := l.planOf(inputOf(t, parse, "DA1.0."))
	l.Lists, l.Default = []Found{{p.list(), data}}, parse
	return l
}

func TestRules(t *testing.T) {
	varied := []string{"D.0a", "D.1b", "D.2c1d", "D.1e1f", "D.1 ", "D.3g", "D.", "bad"}
	for name, c := range map[string]struct {
		calls, data, want string
		queue             []string // if it is not varied
	}{
		"null":                      {calls: "doc_stat(d, 0)", data: "DS", want: "argument 2 of doc_stat must not be null"},
		"index into nothing":        {calls: "doc_item(d, 0)", data: "D.", want: "argument 2 of doc_item must be below a count"},
		"index from 1":              {calls: "n = doc_count(d); doc_page(d, 1 % n)", data: "D.1a", want: "does not count from 0"},
		"index below a wrong count": {calls: "n = doc_size(d); doc_item(d, 0 % n)", data: "D.", want: "must be below another count"},
		"first of nothing":          {calls: "doc_first(d)", data: "D.", want: "doc_count must not be 0"},
		"wrong kind":                {calls: "e = doc_first(d); item_number(e)", data: "D.2a", want: "item_kind must give another kind"},
		"wrong kind in a loop":      {calls: "while (e = doc_next(d)) { item_number(e) }", data: "D.1a1b2c", want: "item_kind must give another kind"},
		"missing part":              {calls: "doc_title(d)", data: "DU", want: "doc_has_title must be true"},
		"kind that nothing tells":   {calls: "doc_author(d)", data: "D.", want: "for some kinds of value only"},
		"missing call":              {calls: "doc_render(d)", data: "DR", want: "doc_prepare must be called first"},
		"stale part":                {calls: "e = doc_next(d); doc_prune(d); item_hash(e)", data: "D.0a", want: "doc_prune has freed the object"},
		"host's result":             {calls: "doc_notify(d)", data: "DH", want: "needs a function of the program"},
		"no data survives":          {calls: "doc_item(d, -1); doc_first(d)", data: "D.1a", want: "crash for all data"},

		"bug behind a good index":      {calls: "doc_decode(d, 0)", data: "D.1!"},
		"bug behind a bounded index":   {calls: "n = doc_count(d); doc_decode(d, 3 % n)", data: "D.1a1!"},
		"overflow for most data":       {calls: "e = doc_first(d); item_label(e)", data: "D.1z"},
		"bug for one kind of many":     {calls: "e = doc_first(d); item_print(e)", data: "D.3a"},
		"predicate that is not total":  {calls: "e = doc_first(d); item_is_null(e)", data: "D.2a"},
		"division by a count":          {calls: "doc_mean(d)", data: "D."},
		"bug after a call of the host": {calls: "doc_draw(d)", data: "DH"},
		"calls that the seeds crash":   {calls: "doc_check(d); doc_sum(d)", data: "DC1a2b3c", queue: []string{"DC", "DC0a", "DC1a"}},
		"parser that the seeds crash":  {data: "DP1a", queue: []string{"DP", "DP0a", "DP2a"}},
	} {
		t.Run(name, func(t *testing.T) {
			var others [][]byte
			for _, data := range map[bool][]string{true: varied, false: c.queue}[c.queue == nil] {
				others = append(others, []byte(data))
			}
			in := inputOf(t, parse+c.calls, c.data)
			m := documents.run(t, in)
			if m.result.Status != exec.Crashed {
				t.Fatal("it does not crash")
			}
			short, misuse, err := NewVetter(documentsLibrary(t), documents.lab(t)).Vet(in, m.symptom, others)
			if err != nil || (misuse == nil) != (c.want == "") || misuse != nil && !strings.Contains(misuse.Rule, c.want) {
				t.Errorf("got %v, %v; want %q", misuse, err, c.want)
			}
			if got := documents.run(t, short).result; got.Signal != m.result.Signal || got.FaultAt != m.result.FaultAt {
				t.Errorf("%s does not crash so", calllist.TextOf(short))
			}
		})
	}
}

func TestAParserIsFoundThoughItsSampleCrashes(t *testing.T) {
	l := documents.library()
	if err := l.DiscoverDespiteCrashes(documents.lab(t), nil, [][]byte{[]byte("DP0a1b2c3d0e1f2g3h")}, time.Minute); err != nil {
		t.Fatal(err)
	}
	if best := l.Lists[0]; !strings.Contains(best.List.String(), "doc_parse(data, size)") || best.Data[0] != 'D' || best.Data[1] == 'P' {
		t.Errorf("found %v for %q", best.List, best.Data)
	}
}

func TestKnownMisuseNeedsNoSymptom(t *testing.T) {
	v, others := NewVetter(documentsLibrary(t), documents.lab(t)), func() [][]byte { return nil }
	empty := inputOf(t, parse+"doc_first(d)", "D.")
	if v.IsKnownMisuse(empty, others) {
		t.Error("it is known at once")
	}
	if _, _, err := v.Vet(empty, symptom.Refusal, nil); err != nil || !v.IsKnownMisuse(inputOf(t, parse+"doc_size(d); doc_first(d)", "DA"), others) {
		t.Errorf("it is not known again: %v", err)
	}
	if v.IsKnownMisuse(inputOf(t, parse+"e = doc_first(d); item_print(e)", "D.3a"), others) {
		t.Error("another abort is taken for it")
	}
}

func TestTamedListsAskForLittle(t *testing.T) {
	var rounds, most int64
	s := script{
		"doc_parse":     documents["doc_parse"],
		"doc_read":      {"id", api.Parses, func(*machine, []int64) int64 { rounds++; return 1 }},
		"doc_scale":     {"vdi", api.Other, func(_ *machine, a []int64) int64 { most = a[1]; return 0 }},
		"doc_set_flags": faults("vdi", api.Configures, symptom.Refusal, func(_ *machine, a []int64) bool { return a[1] != 4096 }),
	}
	m := s.run(t, s.library().Tamed(inputOf(t, parse+"doc_set_flags(d, 4096); doc_scale(d, 30000); while (doc_read(d) > 0) {}", "D.")))
	if m.result.Status != exec.Exited || most != 1 || rounds != 64 {
		t.Errorf("%+v after a scale of %d and %d rounds", m.result, most, rounds)
	}
}

func TestCostsLeaveOutRepeatedLooks(t *testing.T) {
	in := inputOf(t, parse+"doc_size(d); while (e = doc_next(d)) { doc_count(d); f = doc_first(d); item_kind(f); doc_check(d) }", "D.")
	got := calllist.TextOf(documentsLibrary(t).WithoutRepeatedLooks(in))
	if want := parse + "doc_size(d); while ((e = doc_next(d)) != 0) { doc_check(d); }"; got != want {
		t.Errorf("got %s", got)
	}
}

// grow grows each list that is offered in turn, and returns them all, and the suspects.
func grow(t *testing.T, seed uint64, data ...string) (grown, suspects []input.Input) {
	const mostTurns = 12
	reached := map[uint32]bool{}
	g := NewGrower(documentsLibrary(t), documents.lab(t), rand.New(rand.NewPCG(seed, 0)), func(hits []exec.Hit) (n int) {
		for _, hit := range hits {
			if !reached[hit.Edge] {
				n++
			}
		}
		return n
	})
	for _, data := range data {
		grown = append(grown, inputOf(t, parse, data))
	}
	for turn := 0; turn < mostTurns; turn++ {
		err := g.Grow(grown[max(len(grown)-1-turn%3, 0)], func(in input.Input) error {
			for _, hit := range documents.run(t, in).result.Hits {
				reached[hit.Edge] = true
			}
			grown = append(grown, in)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return grown, g.TakeSuspects()
}

func TestGrownListsAreWellFormed(t *testing.T) {
	for seed := range uint64(4) {
		grown, suspects := grow(t, seed, "D.", "DC2a", "DA1a3b")
		if len(grown) < 8 {
			t.Errorf("seed %d: only %d lists", seed, len(grown))
		}
		for _, in := range append(grown, suspects...) {
			text := calllist.TextOf(in)
			list, err := calllist.Parse(text)
			if err == nil {
				err = list.Check()
			}
			again, _ := calllist.Parse(strings.Join(list.Lines(func(symbol string) string { return symbol }), "\n"))
			if err != nil || list.String() != text || !reflect.DeepEqual(again, list) {
				t.Errorf("seed %d: %s gives %v, and by lines %v: %v", seed, text, list, again, err)
			}
		}
	}
}

func TestACallThatCrashesAtOnceIsASuspect(t *testing.T) {
	_, suspects := grow(t, 0, "DH")
	for _, in := range suspects {
		if strings.Contains(calllist.TextOf(in), "doc_draw") && documents.run(t, in).result.Status == exec.Crashed {
			return
		}
	}
	t.Errorf("doc_draw is in none of %d", len(suspects))
}

func TestAStepOfReadingIsNoSetUp(t *testing.T) {
	l := script{"doc_read_update_info": sets(api.Parses, "late", 0), "doc_start": sets(api.Other, "early", 0)}.library()
	if l.bySymbol["doc_read_update_info"].isOptionalSetUp() || !l.bySymbol["doc_start"].isOptionalSetUp() {
		t.Error("only doc_start may come before the data")
	}
}
