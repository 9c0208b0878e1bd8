// Package explore makes variants of one crash, as AFL's -C does, and learns from
// them how far the input controls the fault.
package explore

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/target/input"
)

// Fault is what triage saw of one crash.
type Fault struct {
	Bug, Title, Severity string
	// Site is the same for faults at one instruction, even if they are different bugs.
	Site string
	// Measures has those of the access's numbers that are known.
	Measures map[Measure]int64
}

// Config says what to explore, and with what.
type Config struct {
	Crash input.Input
	Form  input.Form
	Fault *Fault
	// Executor sorts out the variants that crash. Examine, which is far slower,
	// describes one, or returns nil if the crash does not repeat.
	Executor exec.Executor
	Timeout  time.Duration // of the executor's runs
	Examine  func(in input.Input) (*Fault, error)
	// Mutate returns a changed copy of an input.
	Mutate func(in, other input.Input) input.Input
	// Keep saves a variant that takes a new path, or shows something new.
	Keep     func(in input.Input, op string) error
	RandSeed uint64
	// MaxRuns ends the work if it is not 0, and so does the context.
	MaxRuns uint64
	// Tell is given the findings so far, every few seconds.
	Tell func(*Findings)
}

type explorer struct {
	Config
	ctx      context.Context
	findings *Findings
	kept     []input.Input
	paths    coverage.Faults
}

var errDone = errors.New("a limit was reached")

// Run first changes each byte of the crash in turn, and then mutates at random.
func Run(ctx context.Context, c Config) (*Findings, error) {
	e := &explorer{Config: c, ctx: ctx, findings: newFindings(c.Fault), kept: []input.Input{c.Crash}}
	err := c.Keep(c.Crash, "orig")
	for i := 0; i < len(c.Crash.Parts) && err == nil; i++ {
		err = e.probe(i, 0, len(c.Crash.Parts[i].Data))
	}
	if err == nil {
		err = e.mutate()
	}
	if errors.Is(err, errDone) {
		err = nil
	}
	return e.findings, err
}

func (e *explorer) spend(runs int) error {
	if e.ctx.Err() != nil || e.MaxRuns > 0 && e.findings.Runs >= e.MaxRuns {
		return errDone
	}
	e.findings.Runs += uint64(runs)
	return nil
}

// examine notes what an input shows, and keeps it if that, or its path, is new.
func (e *explorer) examine(in input.Input, op string, newPath bool) (*Fault, error) {
	fault, err := e.Examine(in)
	if err != nil || fault == nil {
		return nil, err
	}
	if isNew := e.findings.add(fault); !isNew && !newPath {
		return fault, nil
	}
	e.kept = append(e.kept, in.Clone())
	e.findings.Kept++
	return fault, e.Keep(in, op)
}

// probe finds the bytes of a part, from start up to end, that move the fault. It halves a range
// until changing it makes no difference, so idle stretches cost little.
func (e *explorer) probe(part, start, end int) error {
	// A small change is likelier to pass the program's tests, and a large one to show.
	masks := []byte{0x01, 0xff}
	if end-start == 1 {
		masks = []byte{0x01, 0x10, 0x80, 0xff}
	}
	matters := false
	for _, mask := range masks {
		if err := e.spend(1); err != nil {
			return err
		}
		changed := slices.Clone(e.Crash.Parts[part].Data)
		for i := start; i < end; i++ {
			changed[i] ^= mask
		}
		fault, err := e.examine(e.Crash.With(part, changed), "probe", false)
		if err != nil {
			return err
		}
		moved, same := e.findings.compare(fault)
		if end-start == 1 {
			partEnd := e.Form.Size(input.Input{Parts: e.Crash.Parts[:part+1]}) // the user sees the stored file
			e.findings.credit(moved, partEnd-len(changed)+start)
		} else if matters = !same || len(moved) > 0; matters {
			break
		}
	}
	if !matters || end-start < 2 {
		return nil
	}
	if err := e.probe(part, start, (start+end)/2); err != nil {
		return err
	}
	return e.probe(part, (start+end)/2, end)
}

// mutate examines each crash on a new path, and others for up to half of the time.
func (e *explorer) mutate() error {
	const batch, tellEvery = 32, 5 * time.Second
	random, began, told := rand.New(rand.NewPCG(e.RandSeed, 0)), time.Now(), time.Now()
	inputs, known := make([]input.Input, batch), []exec.Hit(nil)
	var examining time.Duration
	for {
		for i := range inputs {
			inputs[i] = e.Mutate(e.kept[random.IntN(len(e.kept))], e.kept[random.IntN(len(e.kept))])
		}
		response, err := e.Executor.Run(exec.Request{Inputs: inputs, Timeout: e.Timeout, Known: known})
		n := len(response.Results)
		known = known[:0]
		if err == nil {
			err = e.spend(n)
		}
		for i := 0; i < n && err == nil; i++ {
			r := &response.Results[i]
			if r.Status != exec.Crashed {
				known = append(known, r.Hits...)
				continue
			}
			e.findings.Crashes++
			newPath, start := e.paths.IsNew(r.Hits), time.Now()
			if e.paths.Add(r.Hits); newPath || examining < time.Since(began)/2 {
				_, err = e.examine(inputs[i], "havoc", newPath)
				examining += time.Since(start)
			}
		}
		if err != nil {
			return err
		}
		if time.Since(told) > tellEvery {
			e.Tell(e.findings)
			told = time.Now()
		}
	}
}
