package heat

import (
	"fmt"
	"io"
	"math"

	"github.com/google/pprof/profile"
)

// WritePprof writes a flat profile, with a sample for each edge at the block that it leads to.
func (r Report) WritePprof(out io.Writer) error {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "traversals", Unit: "count"}, {Type: "cycles", Unit: "count"}}}
	mappings := map[string]*profile.Mapping{}
	functions := map[[2]string]*profile.Function{}
	for _, e := range r.Edges {
		name := fmt.Sprint("edge ", e.ID)
		if e.Module != "" {
			name = e.to.FunctionName()
		}
		if mappings[e.Module] == nil {
			mappings[e.Module] = &profile.Mapping{ID: uint64(len(p.Mapping) + 1), Limit: math.MaxInt64, File: e.Module, HasFunctions: true}
			p.Mapping = append(p.Mapping, mappings[e.Module])
		}
		key := [2]string{e.Module, name}
		if functions[key] == nil {
			functions[key] = &profile.Function{ID: uint64(len(p.Function) + 1), Name: name, Filename: e.Module}
			p.Function = append(p.Function, functions[key])
		}
		location := &profile.Location{
			ID: uint64(len(p.Location) + 1), Mapping: mappings[e.Module], Address: e.to.Addr,
			Line: []profile.Line{{Function: functions[key]}},
		}
		p.Location = append(p.Location, location)
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{int64(e.Count), int64(e.Cycles)}})
	}
	return p.Write(out)
}
