package calls

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// Lab runs experiments on a library's driver.
type Lab struct {
	Run  func(exec.Request) (exec.Response, error)
	Can  exec.Abilities
	Form input.Form
	// GoesOn reports whether there is time for more.
	GoesOn func() bool
}

// explorer is one goroutine's use of a library. After an error, all its runs seem to hang.
type explorer struct {
	*Library
	Lab
	rng *rand.Rand
	err error
	// samples are the data that a list must survive.
	samples [][]byte
	// hangs has the functions that have run out of time, each try of which would cost as much again.
	hangs map[*function]bool
	// unarmed counts, for each function, the aborts that no handler of its has stopped. It is nil once discovery is over.
	unarmed  map[string]int
	suspects suspects
	copies   copies
}

func newExplorer(l *Library, lab Lab, rng *rand.Rand) *explorer {
	return &explorer{Library: l, Lab: lab, rng: rng, hangs: map[*function]bool{}}
}

func (e *explorer) goesOn() bool { return e.err == nil && e.GoesOn() }

// outcome is a Result, with the edges of its hits.
type outcome struct {
	exec.Result
	edges edges
}

func (o outcome) survives() bool { return o.Status == exec.Exited }

// The driver's exit status for a list that has run to its end, and for one that a handler or an exception has ended.
const finished, escaped = 0, 1

func (e *explorer) input(p plan, data []byte) input.Input {
	return e.listOf(p).Input(e.Form.Main(e.Form.Of(data)).Parts[0])
}

func (e *explorer) request(p plan, data []byte, build abi.Build, want exec.Want) exec.Response {
	// A call that takes longer would be too slow to fuzz. QEMU has to translate each new one first.
	timeout := 200 * time.Millisecond
	if e.Can.Emulated || build != abi.Fast {
		timeout = time.Second
	}
	return e.send(exec.Request{Inputs: []input.Input{e.input(p, data)}, Build: build, Want: want, Timeout: timeout})
}

func (e *explorer) send(request exec.Request) (response exec.Response) {
	if e.err == nil {
		response, e.err = e.Run(request)
	}
	if e.err != nil {
		return exec.Response{Results: []exec.Result{{Status: exec.TimedOut}}}
	}
	return response
}

func (e *explorer) try(p plan, data []byte) outcome {
	o := outcome{Result: e.request(p, data, abi.Fast, exec.Hits).Last()}
	if o.Signal == syscall.SIGABRT && e.arm(p, data) {
		return e.try(p, data)
	}
	o.edges, o.Hits = edgesOf(o.Hits), nil
	return o
}

// arm looks for an argument that takes a handler of fatal errors, without which a library aborts. It reports whether it has found a new one.
func (e *explorer) arm(p plan, data []byte) bool {
	const mostTries = 8 // a function that is called wrongly aborts whatever its handler
	for i, n := range p {
		if _, known := e.escapes[n.Function]; known || e.unarmed == nil || e.unarmed[n.Function] >= mostTries || i == len(p)-1 && !n.givesInput() {
			continue
		}
		e.unarmed[n.Function]++
		for arg, v := range n.Args {
			if kind := e.param(n, arg).Kind; !isZero(v) || kind != api.Unknown && kind != api.Callback {
				continue
			}
			if r := e.request(p.withArg(i, arg, calllist.Value{Kind: calllist.Escape}), data, abi.Fast, 0).Last(); r.Status == exec.Exited && r.ExitCode == escaped {
				e.escapes[n.Function] = arg
				return true
			}
		}
	}
	return false
}

// passesChecks reports whether the checked build sees no bad access, as of an object of another type.
func (e *explorer) passesChecks(p plan, data []byte) bool {
	if !e.Can.Checks || e.err != nil {
		return true
	}
	status := e.request(p, data, abi.Checked, 0).Last().Status
	if e.err != nil { // the campaign says why that build does not run
		e.Can.Checks, e.err = false, nil
		return true
	}
	return status == exec.Exited
}

// compared returns what a run compares, if that can be had.
func (e *explorer) compared(p plan, data []byte) ([]abi.Compare, []abi.CompareArgs) {
	if !e.Can.Compares || e.err != nil {
		return nil, nil
	}
	response := e.request(p, data, abi.Cmp, 0)
	if e.err != nil { // likewise
		e.Can.Compares, e.err = false, nil
	}
	return slices.Clone(response.Compares), slices.Clone(response.CompareArgs)
}

// died describes anything in a run that has crashed or hung before it.
const died calllist.Description = 0

var probe = calllist.Place{Name: "probe"}

// describe tells what a place holds at a spot.
func (e *explorer) describe(p plan, at spot, place calllist.Place, data []byte) calllist.Description {
	return e.ask(p[:at.index].insert(at, assign(probe, number(0)), describing(place)), data, abi.Fast)
}

// resultOf tells what a node's call returns, the first time that it is made.
func (e *explorer) resultOf(p plan, i int, data []byte, build abi.Build) calllist.Description {
	p = p[:i+1].edit(i, func(s *calllist.Step) {
		if s.To, s.Block = probe, ""; s.Cast == "" && s.Function != "" && e.of(p[i]) != nil && e.of(p[i]).Result.Kind.IsNumber() {
			s.Cast = castFor(e.of(p[i]).Result)
		}
		// Such a call may leave the address of freed memory, and the checked build of a guest reports our look at that.
		if f := e.of(p[i]); f != nil && (f.Result.Kind == api.Void || f.Role == api.Destroys && !f.Result.Kind.IsNumber()) {
			s.To = calllist.Place{}
		}
	})
	return e.ask(p.insert(spot{i + 1, p[i].depth}, describing(probe)), data, build)
}

func castFor(result api.Type) calllist.Cast {
	if result.Size == 1 {
		return calllist.Char
	}
	return calllist.Int
}

func describing(place calllist.Place) node {
	return node{Step: calllist.Step{Function: calllist.Describe, Args: []calllist.Value{variable(place)}}}
}

func (e *explorer) ask(p plan, data []byte, build abi.Build) calllist.Description {
	r := e.request(p, data, build, 0).Last()
	if r.Status != exec.Exited {
		return died
	}
	return max(calllist.Description(r.ExitCode), calllist.NotRun)
}

// edges are in order.
type edges []uint32

func edgesOf(hits []exec.Hit) edges {
	all := make(edges, len(hits))
	for i, hit := range hits {
		all[i] = hit.Edge
	}
	return all
}

// minus returns those that others lack.
func (all edges) minus(others edges) (left edges) {
	for _, edge := range all {
		for len(others) > 0 && others[0] < edge {
			others = others[1:]
		}
		if len(others) == 0 || others[0] != edge {
			left = append(left, edge)
		}
	}
	return left
}

func (all edges) beyond(others edges) int { return len(all.minus(others)) }

func (all edges) union(others edges) edges {
	joined := slices.Concat(all, others)
	slices.Sort(joined)
	return slices.Compact(joined)
}
