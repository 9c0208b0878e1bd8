package cfg

import "spotfuzz/internal/binary/elfimage"

// goFunctions reads the function table that the Go runtime keeps even in a stripped program.
func (r *recovery) goFunctions() ([]Function, error) {
	table := r.Image.GoTable()
	if table == nil {
		if r.Image.IsGo() {
			return nil, unsafe("it is a Go program whose function table is obfuscated or of an unknown kind")
		}
		return nil, nil
	}
	functions := make([]Function, len(table.Funcs))
	for i, f := range table.Funcs {
		functions[i] = Function{Range: elfimage.Range{Start: f.Entry, End: f.End}, Go: true}
		r.names[f.Entry] = f.Name
		if f.Name == "runtime.sigtramp" {
			r.goSignal = f.Entry
		}
	}
	if r.goSignal == 0 {
		return nil, unsafe("it is a Go program whose runtime's names were changed")
	}
	return functions, nil
}
