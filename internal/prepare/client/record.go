package client

import (
	"encoding/binary"
	"fmt"
	"slices"

	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// site is a place from which the program calls a function.
type site struct {
	addr   uint64
	symbol string
}

// step is the first call from a site, with what the later ones add.
type step struct {
	calllist.Step
	// before makes and fills the structures that it is passed.
	before calllist.List
	// first and last count all calls. The results are theirs.
	first, last             int
	firstResult, lastResult uint64
	isPointer               bool
}

type recorder struct {
	api   *api.API
	input []byte
	steps []*step
	sites map[site]*step
	count int
	// holders has the variable that holds each pointer, and variables that which stands for each of the program's own.
	holders, variables map[uint64]string
	// fields has the value that each field of the program's structures was last seen with, by address.
	fields map[uint64]uint64
	// freed has the variables whose objects are gone. A later one from the same site has no name of its own.
	freed map[string]bool
	names int
}

func newRecorder(a *api.API, input []byte) *recorder {
	return &recorder{api: a, input: input, sites: map[site]*step{}, holders: map[uint64]string{}, variables: map[uint64]string{}, fields: map[uint64]uint64{}, freed: map[string]bool{}}
}

func (r *recorder) newName(kind string) string {
	r.names++
	return fmt.Sprint(kind, r.names)
}

// call is one that is being recorded.
type call struct {
	*recorder
	evidence.Call
	*step
	mapped tracer.Mappings
}

func (r *recorder) enter(e evidence.Call) func(uint64) {
	f := r.api.Find(e.Symbol)
	if f == nil || f.Unfit != "" && f.Source != api.Code {
		return nil
	}
	c := &call{recorder: r, Call: e, step: r.sites[site{e.Site, e.Symbol}], mapped: e.Mappings()}
	if r.count++; c.step == nil {
		c.step = &step{Step: calllist.Step{Function: e.Symbol}, first: r.count}
		r.sites[site{e.Site, e.Symbol}] = c.step
		c.describe(f)
		c.keep(f)
	}
	c.last = r.count
	return func(result uint64) { c.leave(f, result) }
}

// keep adds the step to the list, unless it would use an object there after it was freed.
func (c *call) keep(f *api.Function) {
	if slices.ContainsFunc(c.Args, func(v calllist.Value) bool { return c.freed[v.Place.Name] }) {
		return
	}
	c.steps = append(c.steps, c.step)
	for i, v := range c.Args {
		if name := v.Place.Name; name != "" && name[0] != blockName[0] && f.Role == api.Destroys && f.Params[i].Use.Has(api.Freed) {
			c.freed[name] = true
		}
	}
}

// argument returns the word that is passed for a parameter. Of a number in two words, that is the lower half.
func (c *call) argument(p api.Param) uint64 {
	at := p.Position
	if p.Size > c.api.Word && p.Kind.IsNumber() && c.Processor.Order == binary.BigEndian {
		at++
	}
	if at >= 0 && at < len(c.Words) {
		return c.Words[at]
	} else if p.IsResult {
		return c.Apart
	}
	return 0
}

// describe names the arguments.
func (c *call) describe(f *api.Function) {
	if f.ReturnsInMemory() {
		c.Cast = calllist.Struct
	}
	for i, p := range f.Params[:min(len(f.Params), calllist.MaxArgs)] {
		switch {
		case p.Kind == api.Float && p.Size == 4:
			c.Args = append(c.Args, calllist.Value{Kind: calllist.Float32, Real: 1})
		case p.Kind == api.Float:
			c.Args = append(c.Args, calllist.Value{Kind: calllist.Float64, Real: 1})
		default:
			v := c.value(c.argument(p), p.Type, c.Args)
			v.Wide = p.Size > c.api.Word && p.Kind.IsNumber() && (v.Kind == calllist.Number || v.Kind == calllist.Size)
			c.Args = append(c.Args, v)
			c.fill(v, c.argument(p), p.Fields)
			learn(f, i, v)
		}
	}
	f.Source = max(f.Source, api.Client)
}

// fill sets those fields of the program's own structure that it has changed since the library last had it.
func (c *call) fill(v calllist.Value, addr uint64, fields []api.Field) {
	if v.Kind != calllist.Variable || v.Place.Name[0] != blockName[0] {
		return
	}
	var values []calllist.Value
	for _, field := range fields {
		now, size := c.readField(addr, field)
		if now == c.fields[addr+uint64(field.Offset)] || field.Kind == api.Float {
			continue
		}
		if field.Kind == api.Unknown || field.Kind == api.Out || field.Kind == api.Handle {
			field.Type = api.Type{Kind: api.Buffer}
		}
		values = append(values, c.value(now, field.Type, values))
		to := calllist.Place{Name: v.Place.Name, IsField: true, Offset: field.Offset, Size: size}
		c.before = append(c.before, calllist.Step{To: to, Args: []calllist.Value{values[len(values)-1]}})
	}
}

// readField returns a field's value, and its size as a Place has it.
func (c *call) readField(addr uint64, field api.Field) (value uint64, size int) {
	addr += uint64(field.Offset)
	if slices.Contains([]int{1, 2, 4}, field.Size) && field.Size < c.api.Word && (field.Kind.IsNumber() || field.Kind == api.Unknown) {
		return c.integer(addr, field.Size), field.Size
	}
	return c.Word(addr), 0
}

// leave notes the pointers that the call has given the program.
func (c *call) leave(f *api.Function, result uint64) {
	c.mapped = c.Mappings()
	isArgument := false
	for _, p := range f.Params {
		addr := c.argument(p)
		isArgument = isArgument || addr == result
		if name := c.variables[addr]; name != "" {
			if word := c.Word(addr); c.isMapped(word) {
				c.holders[word] = name
			}
		}
		for _, field := range p.Fields {
			c.fields[addr+uint64(field.Offset)], _ = c.readField(addr, field)
		}
	}
	if c.lastResult = result; c.first == c.last {
		c.firstResult = result
	}
	// A function that returns nothing may leave one of its arguments in that register.
	hasResult := f.Result.Kind != api.Void && (f.Source < api.Debug || !f.Result.Kind.IsNumber())
	if hasResult && c.isMapped(result) && !isArgument && (f.Fresh || f.Role == api.Creates || c.holders[result] == "" || c.To.Name != "") {
		if c.To.Name == "" {
			c.To.Name = c.newName("r")
		}
		c.holders[result], c.isPointer = c.To.Name, true
	}
}

// guesses has the kind of parameter that each kind of value shows.
var guesses = map[calllist.Kind]api.Kind{
	calllist.Data: api.Bytes, calllist.Size: api.Length, calllist.String: api.String, calllist.Literal: api.String, calllist.Path: api.Path,
	calllist.File: api.File, calllist.Descriptor: api.Descriptor, calllist.Returns: api.Callback, calllist.Symbol: api.Callback,
}

// learn corrects the ith parameter by a value that it was given.
func learn(f *api.Function, i int, v calllist.Value) {
	p := &f.Params[i]
	switch kind := guesses[v.Kind]; {
	case f.Source >= api.Mangling:
	case kind != api.Unknown && kind != p.Kind && (v.Kind != calllist.Literal || p.Kind != api.Path):
		p.Type = api.Type{Kind: kind, Of: max(i-1, 0)}
	case v.Kind == calllist.Variable && v.Place.Name[0] == blockName[0] && p.Kind == api.Handle:
		p.Kind = api.Struct
	case v.Kind == calllist.Variable && p.Kind == api.Unknown:
		p.Kind = api.Handle
	case v.Kind == calllist.Number && v.N != 0 && p.Kind == api.Unknown:
		p.Type = api.Type{Kind: api.Integer, Size: 4}
	}
	if v.Kind == calllist.Number && p.Kind == api.Integer && !slices.Contains(p.Values, v.N) {
		p.Values = slices.Insert(slices.Clone(p.Values), 0, v.N)
	} else if v.Kind == calllist.Literal && !slices.Contains(p.Texts, v.Text) {
		p.Texts = slices.Insert(slices.Clone(p.Texts), 0, v.Text)
	}
}
