package executors

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/order"
)

// ordering runs inputs that have an order of threads on the early side, which begins each run no later than at the first new thread.
type ordering struct {
	sides
	serving func(abi.Build) abi.Build
	// Code is for a rewritten program, and blocks for a guest.
	code   *order.Code
	blocks *emulator.Blocks
	locate func(abi.Build, order.Switch) (abi.Halt, bool, error)
	// startUp is how long the first request took. An ordered run may repeat a part of that.
	startUp time.Duration
	halts   map[haltKey][]byte
	arena   input.Arena
	inputs  []input.Input
	watches float64
}

type haltKey struct {
	build abi.Build
	name  string
}

var toldOfOrders sync.Once

// withOrdering returns an executor that cannot keep an order as it is. Triage still does, so no crash is confirmed without.
func withOrdering(plain builds) (exec.Executor, error) {
	if !For(plain.name, plain.config).Orders {
		toldOfOrders.Do(func() {
			launch.Warn("the " + plain.name + " executor cannot switch this program's threads, so it tries no order and ignores an input's")
		})
		return withDialing(plain), nil
	}
	ordered := plain
	ordered.config.Ordered = true
	o := &ordering{sides: sides{usual: withDialing(plain), early: withDialing(ordered)}, serving: plain.serving, halts: map[haltKey][]byte{}}
	if plain.can.Emulated {
		blocks, err := emulator.NewBlocks(plain.config.Program.Path)
		o.blocks, o.locate = blocks, blocks.Halt
		return o, err
	}
	manifest, err := target.Open(plain.config.TargetDir)
	if err != nil {
		return nil, err
	}
	o.code = order.NewCode(manifest)
	o.locate = o.code.Halt
	return o, nil
}

func (o *ordering) Run(r exec.Request) (exec.Response, error) {
	isOrdered := cutAtChange(&r, func(in input.Input) bool { return in.Has(input.Order) })
	if r.Want&exec.Passes != 0 {
		return o.watch(r)
	}
	if isOrdered {
		return o.runOrdered(r, nil)
	}
	began := time.Now()
	r.Known = o.known(false, &r)
	response, err := o.usual.Run(r)
	if o.startUp == 0 {
		o.startUp = time.Since(began)
	}
	return response, err
}

// runOrdered plants the watched halts too. Orders change hit counts endlessly, so only a new edge makes a run New.
func (o *ordering) runOrdered(r exec.Request, watched []abi.Halt) (exec.Response, error) {
	known := o.known(true, &r)
	r.Known, r.Shared = nil, 0
	for _, hit := range known {
		for _, count := range hitcount.Lowest {
			r.Known = append(r.Known, exec.Hit{Edge: hit.Edge, Count: count})
		}
	}
	if r.Timeout != 0 {
		r.Timeout += o.startUp
	}
	o.arena.Reset(0)
	o.inputs = o.inputs[:0]
	for _, in := range r.Inputs {
		in = o.arena.Input(in.Parts)
		for i := range in.Parts {
			if part := &in.Parts[i]; part.Kind == input.Order {
				halt, err := o.halt(o.serving(r.Build), part.Name)
				if part.Data = halt; err != nil {
					return exec.Response{}, err
				}
				if watched != nil {
					part.Data, watched = append(encode(watched), halt...), nil
				}
			}
		}
		o.inputs = append(o.inputs, in)
	}
	r.Inputs = o.inputs
	return o.early.Run(r)
}

func encode(halts []abi.Halt) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, halts) // their size is fixed
	return data
}

// halt returns the bytes by which the simulated kernel knows a part. A switch that names no instruction has none.
func (o *ordering) halt(build abi.Build, name string) (data []byte, err error) {
	const mostCached = 1 << 16 // some megabytes
	data, cached := o.halts[haltKey{build, name}]
	if cached {
		return data, nil
	}
	if s, ok := order.Parse(name); ok {
		halt, found, err := o.locate(build, s)
		if err != nil {
			return nil, err
		} else if found {
			data = encode([]abi.Halt{halt})
		}
	}
	if len(o.halts) == mostCached {
		clear(o.halts)
	}
	o.halts[haltKey{build, name}] = data
	return data, nil
}

// watch runs one input to see which code it reaches, and again with that watched. All of a guest's code is.
func (o *ordering) watch(r exec.Request) (exec.Response, error) {
	in := r.Inputs[0]
	if !in.Has(input.Order) {
		in.Parts = slices.Insert(slices.Clone(in.Parts), in.Settings(), order.InTurn)
	}
	r.Inputs = []input.Input{in}
	if o.blocks != nil {
		response, err := o.runOrdered(r, emulator.Watched)
		response.Passes = o.blocks.Passes(response.Logged, response.Mapped)
		return response, err
	}
	timed, err := o.runOrdered(exec.Request{Inputs: r.Inputs, Build: abi.Timed}, nil)
	if err != nil {
		return exec.Response{}, err
	}
	edges := make([]uint32, len(timed.Edges))
	for i, e := range timed.Edges {
		edges[i] = e.Edge
	}
	o.watches++
	_, share := math.Modf(o.watches * math.Phi) // these spread evenly
	w, err := o.code.Watch(o.serving(r.Build), edges, share)
	if err != nil {
		return exec.Response{}, err
	}
	response, err := o.runOrdered(r, w.Halts)
	response.Passes = w.Passes(response.Logged)
	return response, err
}
