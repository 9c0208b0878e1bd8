package delivery

import (
	"cmp"
	"errors"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/driver"
	"spotfuzz/internal/target/input"
)

// withCalls gives a library's driver the list of calls, in a file beside the input's.
func withCalls(p exec.Program, d *Delivery) {
	if p.Library == "" {
		return
	}
	if d.Form.Kind != input.File || d.FixedPath != "" || d.Form.TakesCommands() {
		d.Err = errors.New("a library gets its input by calls, so leave out -f, --input-arg, --cgi, --port, and --vary for options or env")
	}
	d.Form.Extras, d.Form.Beside, d.Unread = slices.Insert(d.Form.Extras, 0, input.Call), false, Complaint{}
	var last []input.Part
	var code []byte
	d.Code = func(in input.Input) []byte {
		if calls := in.Parts[:in.Commands()]; code == nil || !slices.EqualFunc(calls, last, input.Part.IsLike) {
			last, code = append(last[:0], calls...), driver.Encode(Calls(p, in))
		}
		return code
	}
}

// Calls returns those that are made for an input: the user's, or else its own, or else the best that were found. Damaged ones are none.
func Calls(p exec.Program, in input.Input) calllist.List {
	list, err := calllist.Parse(cmp.Or(p.Calls, calllist.TextOf(in), p.BestCalls))
	if err != nil {
		return nil
	}
	return list
}

// callsFile is empty for a program that is no driver.
func (d Delivery) callsFile(in input.Input) []input.Part {
	if d.Code == nil {
		return nil
	}
	return []input.Part{{Kind: input.File, Name: abi.CallsFile, Data: d.Code(in)}}
}
