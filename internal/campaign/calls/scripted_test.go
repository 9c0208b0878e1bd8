package calls

import (
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/symptom"
)

// A scripted function stands for a library's. Its signature has a letter for its result, and one for each parameter.
type scripted struct {
	signature string
	role      api.Role
	body      func(m *machine, args []int64) int64
}

var letters = map[rune]api.Type{
	'v': {Kind: api.Void}, 'i': {Kind: api.Integer, Size: 4}, 'b': {Kind: api.Bytes}, 'l': {Kind: api.Length, Size: 8},
	'd': {Kind: api.Handle, Name: "doc"}, 'e': {Kind: api.Handle, Name: "item"}, 'o': {Kind: api.Out, To: &api.Type{Kind: api.Integer, Size: 4}},
}

// machine interprets one list, as the driver does.
type machine struct {
	functions         map[string]scripted
	data              []byte
	variables         map[string]int64
	memory            map[int64]int64
	state             map[string]int64 // the library's
	edges             map[uint32]bool
	function          string
	blocks, standIns  int64
	standIn, standsIn int64
	rounds            int
	hasRun            bool
	result            exec.Result
	symptom           symptom.Symptom
}

// Objects and blocks lie at multiples of this.
const scriptedPage = 1 << 28

func (m *machine) hash(text string) (sum uint32) {
	for _, c := range m.function + text {
		sum = sum*31 + uint32(c)
	}
	return sum
}

// takes is a branch of the present function, which has an edge if it is taken.
func (m *machine) takes(name string, holds bool) bool {
	if holds {
		m.edges[m.hash(name)] = true
	}
	return holds
}

// faultIf crashes at the present function's one instruction for a symptom.
func (m *machine) faultIf(holds bool, shows symptom.Symptom) {
	if !holds {
		return
	}
	m.symptom, m.result = shows, exec.Result{Status: exec.Crashed, Signal: syscall.SIGSEGV, FaultAt: uint64(m.hash(""))<<8 | uint64(shows)}
	if m.takes("refusal", shows == symptom.Refusal) {
		m.result.Signal, m.result.FaultAt = syscall.SIGABRT, 0
	}
	panic(m)
}

func (m *machine) exit(status int64) {
	m.result.ExitCode = int(uint8(status))
	panic(m)
}

func (m *machine) callHost() int64 {
	if m.standIns++; m.standIns != m.standIn {
		return 0
	} else if m.standsIn == 0 {
		m.exit(escaped)
	}
	return m.standsIn
}

func (m *machine) load(p calllist.Place) int64 {
	if p.IsField {
		return m.memory[m.variables[p.Name]+int64(p.Offset)]
	}
	return m.variables[p.Name]
}

func (m *machine) value(v calllist.Value) (_ int64, isReady bool) {
	switch held := m.load(v.Place); v.Kind {
	case calllist.Number:
		return v.N, true
	case calllist.Variable:
		return held, held != 0 || v.OrZero
	case calllist.Index:
		return v.N % max(held, 1), held > 0
	case calllist.Size:
		return int64(len(m.data)), true
	case calllist.Address:
		if base := m.variables[v.Place.Name]; v.Place.IsField {
			return base + int64(v.Place.Offset), base != 0
		}
	default:
	}
	m.blocks++
	return (1<<8 + m.blocks) * scriptedPage, true
}

func (m *machine) describe(word int64) calllist.Description {
	switch {
	case !m.hasRun:
		return calllist.NotRun
	case word < 0:
		return calllist.Negative
	case word >= scriptedPage:
		return calllist.Object
	}
	return min(calllist.Zero+calllist.Description(word), calllist.Small)
}

func (m *machine) perform(s calllist.Step) (result int64, isDone bool) {
	if s.Function == calllist.Describe {
		m.exit(int64(m.describe(m.load(s.Args[0].Place))))
	}
	args := make([]int64, len(s.Args), calllist.MaxArgs)
	for i, v := range s.Args {
		if args[i], isDone = m.value(v); !isDone {
			return 0, false
		}
	}
	switch f, isOwn := m.functions[s.Function]; {
	case isOwn:
		m.function = s.Function
		m.takes("entry", true)
		result = f.body(m, args[:calllist.MaxArgs])
	case s.Function == "":
		result = args[0]
	case s.Function == "_exit":
		m.exit(args[0])
	case s.Function == calllist.StandIn:
		m.standIn, m.standsIn = args[0], args[1]
	}
	if s.To.IsField {
		m.memory[m.variables[s.To.Name]+int64(s.To.Offset)] = result
	} else if s.To.Name != "" {
		m.variables[s.To.Name] = result
	}
	return result, true
}

func (m *machine) steps(list calllist.List) {
	for _, s := range list {
		for again := true; again; {
			var result int64
			result, m.hasRun = m.perform(s)
			sign := map[bool]string{true: "<", false: ">"}[result < int64(s.Than)]
			passes := result == int64(s.Than) && s.Test != "!=" && strings.Contains(string(s.Test), "=") ||
				result != int64(s.Than) && (s.Test == "!=" || strings.Contains(string(s.Test), sign))
			passes, m.rounds = passes && m.hasRun, m.rounds+1
			if again = passes && s.Block == calllist.While && m.rounds < calllist.MaxRounds; passes {
				m.steps(s.Body)
			}
		}
	}
}

type script map[string]scripted

func (s script) run(t testing.TB, in input.Input) (m *machine) {
	list, err := calllist.Parse(calllist.TextOf(in))
	if err != nil {
		t.Fatalf("%s: %v", calllist.TextOf(in), err)
	}
	m = &machine{
		functions: s, data: in.Parts[len(in.Parts)-1].Data,
		variables: map[string]int64{}, memory: map[int64]int64{}, state: map[string]int64{}, edges: map[uint32]bool{},
	}
	defer func() {
		if cause := recover(); cause != nil && cause != m {
			panic(cause)
		}
		for _, edge := range slices.Sorted(maps.Keys(m.edges)) {
			m.result.Hits = append(m.result.Hits, exec.Hit{Edge: edge, Count: 1})
		}
	}()
	m.steps(list)
	return m
}

func (s script) lab(t testing.TB) Lab {
	return Lab{Form: input.Form{Kind: input.File}, GoesOn: func() bool { return true }, Run: func(r exec.Request) (exec.Response, error) {
		return exec.Response{Results: []exec.Result{s.run(t, r.Inputs[0]).result}}, nil
	}}
}

func (s script) library() *Library {
	described := &api.API{Word: 8}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		f := &api.Function{Symbol: name, Name: name, Role: s[name].role, Source: api.Header, Reach: 100, Result: letters[rune(s[name].signature[0])]}
		for _, letter := range s[name].signature[1:] {
			f.Params = append(f.Params, api.Param{Type: letters[letter]})
		}
		described.Functions = append(described.Functions, f)
	}
	l := NewLibrary(described)
	l.HostFunctions = []string{"host_log"}
	return l
}

func inputOf(t testing.TB, calls, data string) input.Input {
	list, err := calllist.Parse(calls)
	if err != nil {
		t.Fatal(err)
	}
	return list.Input(input.Part{Kind: input.File, Data: []byte(data)})
}
