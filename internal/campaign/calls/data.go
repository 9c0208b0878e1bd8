package calls

import (
	"bytes"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// garbage is as long as some data, and has no NUL, so that it is also as long as a string. Different seeds differ in every byte.
func garbage(like []byte, seed int) []byte {
	const least, most = 16, 4096
	data := make([]byte, min(max(len(like), least), most))
	for i := range data {
		data[i] = byte(1 + (i*i*7+i*31+200+seed*101)%255)
	}
	return data
}

// cutsOf returns ever shorter starts of some data. One of them is likely to end in any part of its format.
func cutsOf(data []byte) (all [][]byte) {
	for n := len(data) * 2 / 3; n > 0 && len(all) < mostCuts; n = n * 2 / 3 {
		all = append(all, data[:n])
	}
	return all
}

// mostCuts get down to a 130th of the data.
const mostCuts = 12

// damaged returns some data with a byte changed. Early bytes are the likeliest, since they say what kind of thing it is.
func (e *explorer) damaged(data []byte) []byte {
	if data = slices.Clone(data); len(data) > 0 {
		data[e.rng.IntN(min(len(data), 1<<e.rng.IntN(12)))] = byte(e.rng.Uint32())
	}
	return data
}

// copies are the last that damagedCopies has made, of some data for some parser.
type copies struct {
	data   []byte
	parser *function
	all    [][]byte
}

// damagedCopies leaves out those that are slow by the time that they get to a node, as when a size has become huge.
// Each would take as long as thousands of others, in every experiment, and then seem to be the call's fault.
func (e *explorer) damagedCopies(p plan, i int, data []byte) [][]byte {
	const count, mostSlowing, noise = 16, 10, time.Millisecond
	first := min(p.firstInput(), i)
	if e.copies.all != nil && e.copies.parser == e.of(p[first]) && bytes.Equal(e.copies.data, data) {
		return e.copies.all
	}
	e.copies = copies{slices.Clone(data), e.of(p[first]), [][]byte{}}
	took := func(data []byte, limit time.Duration) time.Duration {
		r := e.send(exec.Request{Inputs: []input.Input{e.input(p[:max(i, first+1)], data)}, Build: e.strictest(), Timeout: limit}).Last()
		return max(r.Duration-r.StartUp, 0)
	}
	limit := mostSlowing*min(took(data, time.Second), took(data, time.Second)) + noise
	for range count {
		// A run that is cut short costs a new process, so a few that are only held up are let through.
		if other := e.damaged(data); took(other, limit+10*noise) <= limit {
			e.copies.all = append(e.copies.all, other)
		}
	}
	return e.copies.all
}

// strictest is the build on which most misuse shows.
func (e *explorer) strictest() abi.Build {
	if e.Can.Checks {
		return abi.Checked
	}
	return abi.Fast
}
