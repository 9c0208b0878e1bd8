package signatures

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// Resolve completes, in place, a list that a person wrote, so that it runs with no types at hand. C++ names become
// symbols, and numbers get the width that a declaration calls for. Others has the symbols of the libraries that it needs.
func Resolve(list calllist.List, a *api.API, others map[string]bool) error {
	for s := range list.All() {
		for i, v := range s.Args {
			if v.Kind == calllist.Symbol && !others[v.Text] {
				f, err := choose(a, v.Text, nil)
				if err != nil {
					return err
				}
				s.Args[i].Text = f.Symbol
			}
		}
		if _, _, isVirtual := s.Slot(); s.Function == "" || calllist.IsBuiltIn(s.Function) || (isVirtual || others[s.Function]) && a.Find(s.Function) == nil {
			continue
		}
		f, err := choose(a, s.Function, s.Args)
		if err != nil {
			return err
		}
		if f.ReturnsInMemory() && len(s.Args) == len(f.Params) {
			s.Cast = calllist.Struct
		}
		if s.Function = f.Symbol; f.Source < api.Mangling || f.Unfit != "" {
			continue
		}
		// A C++ symbol leaves it to a guess whether `this` comes first.
		if f.Source > api.Mangling && (len(s.Args) < len(f.Params) || len(s.Args) > len(f.Params) && !f.Variadic) {
			return fmt.Errorf("%s takes %d arguments, and is given %d", f.Name, len(f.Params), len(s.Args))
		} else if len(s.Args) == len(f.Params) || f.Variadic {
			convert(s, f, a.Word)
		}
	}
	return nil
}

// WithNames returns a list with the C++ name of each function that Resolve would find again by it.
func WithNames(list calllist.List, a *api.API) calllist.List {
	list = slices.Clone(list)
	for i := range list {
		s := &list[i]
		s.Body = WithNames(s.Body, a)
		if f := a.Find(s.Function); f != nil && !strings.Contains(f.Name, "<") {
			if found, _ := choose(a, f.Name, s.Args); found == f {
				s.Function = f.Name
			}
		}
	}
	return list
}

// choose finds a function by its symbol or its name. Of several, it takes the one that the arguments suit.
func choose(a *api.API, name string, args []calllist.Value) (*api.Function, error) {
	if f := a.Find(name); f != nil {
		return f, nil
	}
	var named []*api.Function
	var alike []string
	for _, f := range a.Functions {
		if (f.Name == name || strings.HasSuffix(f.Name, "::"+name)) && (f.Unfit == "" || f.Source == api.Mangling) {
			named = append(named, f)
		} else if strings.Contains(strings.ToLower(f.Name), strings.ToLower(name)) && !slices.Contains(alike, f.Name) {
			alike = append(alike, f.Name)
		}
	}
	const shown = 5
	if len(named) == 0 && len(alike) > 0 {
		return nil, fmt.Errorf("the library exports no %.100q, but it has %s", name, strings.Join(alike[:min(len(alike), shown)], ", "))
	} else if len(named) == 0 {
		return nil, fmt.Errorf("the library exports no %.100q; `nm -DC --defined-only` lists its functions", name)
	}
	if suited := slices.DeleteFunc(slices.Clone(named), func(f *api.Function) bool { return !suits(args, f) }); len(suited) > 0 {
		named = suited
	}
	if len(named) == 1 {
		return named[0], nil
	}
	var choices []string
	for _, f := range named[:min(len(named), shown)] {
		choices = append(choices, f.Symbol+" for "+demangle.Filter(f.Symbol))
	}
	return nil, fmt.Errorf("several functions are named %s; write %s", name, strings.Join(choices, ", or "))
}

// takers has the kinds of parameter that some kinds of value are for. Any other may suit any.
var takers = map[calllist.Kind][]api.Kind{
	calllist.Data: {api.Bytes, api.Buffer}, calllist.String: {api.String, api.Bytes}, calllist.Path: {api.Path, api.String},
	calllist.OutPath: {api.Path, api.String}, calllist.OutFile: {api.File},
	calllist.Literal: {api.String, api.Path, api.Bytes}, calllist.File: {api.File},
	calllist.StdString: {api.StdString}, calllist.StdText: {api.StdString, api.StdPath}, calllist.StdPath: {api.StdPath, api.StdString}, calllist.End: {api.End, api.String},
	calllist.Vector: {api.Vector}, calllist.View: {api.View}, calllist.Span: {api.Span}, calllist.OutStream: {api.Stream},
	calllist.Stream: {api.Stream}, calllist.Float32: {api.Float}, calllist.Float64: {api.Float},
}

func suits(args []calllist.Value, f *api.Function) bool {
	return slices.EqualFunc(args, f.Params, func(v calllist.Value, p api.Param) bool {
		return takers[v.Kind] == nil || slices.Contains(takers[v.Kind], p.Kind)
	})
}

// convert does what a compiler does with a prototype.
func convert(s *calllist.Step, f *api.Function, word int) {
	for i, p := range f.Params[:min(len(f.Params), len(s.Args))] {
		switch v := &s.Args[i]; {
		case p.Kind == api.Float && (v.Kind == calllist.Number || v.Kind == calllist.Float32 || v.Kind == calllist.Float64):
			if *v = (calllist.Value{Kind: calllist.Float64, Real: v.Real + float64(v.N)}); p.Size == 4 {
				v.Kind = calllist.Float32
			}
		case p.Kind.IsNumber() && p.Size > word && slices.Contains([]calllist.Kind{calllist.Number, calllist.Size, calllist.Variable, calllist.Index}, v.Kind):
			v.Wide = true
		}
	}
	switch result := f.Result; {
	case s.Cast != "" || f.Source == api.Mangling || s.To.Name == "" && s.Block == "":
	case result.Kind == api.Float:
		s.Cast = calllist.Double
	case result.Kind.IsNumber() && result.Size == 1:
		s.Cast = calllist.Char
	case result.Kind.IsNumber() && result.Size == 4:
		s.Cast = calllist.Int
	}
}
