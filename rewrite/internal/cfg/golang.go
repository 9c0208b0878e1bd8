package cfg

import (
	"bytes"
	"debug/gosym"

	"spotfuzz/internal/binary/elfimage"
)

// goTextField is the offset of runtime.moduledata's text, since Go 1.16. Older
// tables hold whole addresses and do not need it.
const goTextField = 176

// goFunctions reads the function table that the Go runtime keeps even in a
// stripped program. It finds the table as the runtime does, from moduledata's first word.
func (r *recovery) goFunctions() ([]Function, error) {
	isGo := r.Image.Section(".gopclntab") != nil || r.Image.Section(".go.buildinfo") != nil
	if !isGo && !bytes.Contains(r.Image.Data, []byte("runtime.goexit")) {
		return nil, nil
	}
	for addr, target := range r.eachPointer {
		data := r.Image.At(target)
		if len(data) < 8 || data[0] < 0xf0 || string(data[1:8]) != "\xff\xff\xff\x00\x00\x01\x08" {
			continue
		}
		table, err := gosym.NewTable(nil, gosym.NewLineTable(data, r.pointerAt(addr+goTextField)))
		if err != nil || len(table.Funcs) == 0 || !r.inText(table.Funcs[0].Entry) {
			continue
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
	if isGo {
		return nil, unsafe("it is a Go program whose function table is obfuscated or of an unknown kind")
	}
	return nil, nil
}
