// Package panicking finds the functions that every Go or Rust panic passes through, in stripped files too.
package panicking

import (
	"debug/gosym"

	"spotfuzz/internal/binary/elfimage"
)

// Role is what a call of a function says about a panic.
type Role int

// The roles. Go has all but Unwinds, and Rust has that and Raises.
const (
	Raises     Role = iota + 1 // one begins
	Unwinds                    // its hook has returned, or it is resumed
	Recovers                   // a deferred function calls recover
	TakesStack                 // the goroutine's stack is put into text
	Writes                     // text goes to the descriptor in the first argument
	Logs                       // a logger is given a line, wherever that goes
	Exits                      // the program ends itself
	Dies                       // nothing has recovered it
	Ends                       // the function that recovered it has returned
	Resumes                    // a function runs its deferred calls, as one does first after a recovery
)

// Runtime is the part of a file that handles panics.
type Runtime struct {
	// Roles is by the function's address in the file.
	Roles map[uint64]Role
	// Base is the address of the file's first byte.
	Base uint64
	// Go is nil for Rust.
	Go *gosym.Table
}

var goRoles = map[string]Role{
	"runtime.gopanic":     Raises,
	"runtime.gorecover":   Recovers,
	"runtime.Stack":       TakesStack,
	"syscall.write":       Writes,
	"os.Exit":             Exits,
	"runtime.fatalpanic":  Dies,
	"runtime.recovery":    Ends,
	"runtime.deferreturn": Resumes,

	"log.(*Logger).output":   Logs,
	"log.(*Logger).Output":   Logs,
	"log/slog.(*Logger).log": Logs,
}

// Find returns nil for a file that has neither language's runtime.
func Find(image *elfimage.Image) *Runtime {
	r := &Runtime{Roles: map[uint64]Role{}, Base: image.Base(), Go: image.GoTable()}
	if r.Go == nil {
		r.findRust(image)
	} else {
		for _, f := range r.Go.Funcs {
			if role, ok := goRoles[f.Name]; ok {
				r.Roles[f.Entry] = role
			}
		}
	}
	if len(r.Roles) == 0 {
		return nil
	}
	return r
}

// Starts reports whether a call of the function at addr sets a panic off.
func (r *Runtime) Starts(addr uint64) bool {
	return r.Roles[addr] == Raises || r.Roles[addr] == Unwinds
}
