// Package symbols names the addresses of an ELF file, and reads the places that users type.
package symbols

import (
	"fmt"

	"github.com/ianlancetaylor/demangle"
)

// Place is an address in a module's own ELF addresses, as a disassembler shows it.
type Place struct {
	Module string
	Addr   uint64
	// Function is demangled, and empty where the file has no name for it.
	Function string
	// Start is the function's address, or 0 if that is not known.
	Start uint64
}

// String gives "libz.so.1+0x4f20 inflate+0x90", or less where less is known.
func (p Place) String() string {
	s := fmt.Sprintf("%#x", p.Addr)
	if p.Module != "" {
		s = p.Module + "+" + s
	}
	if p.Function != "" {
		s += fmt.Sprintf(" %s+%#x", p.Function, p.Addr-p.Start)
	}
	return s
}

// FunctionName is Function, or a name made from its address as IDA makes them.
func (p Place) FunctionName() string {
	if p.Function == "" {
		return fmt.Sprintf("sub_%x", p.Start)
	}
	return p.Function
}

// maxNameBits bounds a demangled name at 4 KiB: a short symbol can expand exponentially.
const maxNameBits = 12

// Readable demangles a symbol, leaving out its parameters.
func Readable(name string) string {
	return demangle.Filter(name, demangle.NoParams, demangle.MaxLength(maxNameBits))
}
