// Package failure names the calls that an input makes fail, and knows how each can.
//
// A fault is a part whose name has four words, as in "write libz.so.1+0x1f3a 2 ENOSPC":
//
//   - The call, which is one of Calls.
//   - Its site: the first return address on the stack outside the C and C++ runtimes, in the original file's own
//     addresses. So a failed malloc inside strdup, or write inside fflush, belongs to the call of that function. A library
//     goes by its soname, and the program by no name. For a guest it is the nearest return address, or for a system
//     call the instruction, as an offset in a file. "anywhere" matches all sites, and serves where the
//     stack cannot be unwound, as for the system calls of a static program.
//   - Which of those calls from that site it is, counting from 1 at the program's entry point, or a static one's main, over all its
//     threads and forks. Programs that it executes do not count.
//   - The result: an errno, or "short". The call is left alone if it could not end so, by its Rules.
//
// The simulated kernel applies faults in kernel/failure, and lists the calls that a run makes. Package
// triage/failing does so for the original on the real kernel, and triage/steer for an export, for gdb and for a guest.
// An allocator is asked for more than it can give, so it fails in its own way and sets errno itself.
package failure

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Site is where a call returns to. The zero one is abi.Anywhere.
type Site struct {
	Module string
	Addr   uint64
}

// SiteIn makes one from a file's soname or base name, which is empty for the program.
func SiteIn(module string, addr uint64) Site {
	name := []byte(module[:min(len(module), abi.MaxModuleName)])
	for i, c := range name {
		if c <= ' ' || c > '~' {
			name[i] = '_'
		}
	}
	return Site{string(name), addr}
}

func (s Site) String() string {
	switch {
	case s.Addr == 0:
		return abi.Anywhere
	case s.Module == "":
		return fmt.Sprintf("%#x", s.Addr)
	}
	return fmt.Sprintf("%s+%#x", s.Module, s.Addr)
}

// Fault is one call that is to fail.
type Fault struct {
	Call       *Call
	Site       Site
	Occurrence uint32
	Result     string
}

// Part is the fault as an input has it.
func (f Fault) Part() input.Part {
	return input.Part{Kind: input.Fault, Name: fmt.Sprintf("%s %s %d %s", f.Call.Name, f.Site, f.Occurrence, f.Result)}
}

// Rule returns the one by which the call fails so in a situation, if it can.
func (f Fault) Rule(s abi.Situation) (Rule, bool) {
	for _, r := range f.Call.Rules {
		if r.Result() == f.Result && r.Allows(s) {
			return r, true
		}
	}
	return Rule{}, false
}

// Describe is for a bug's report. Place stands for the site, unless that is anywhere.
func (f Fault) Describe(place string) string {
	what, where := "fails with "+f.Result, " at "+place
	if f.Result == short {
		what = "is cut short"
	}
	if f.Site.Addr == 0 {
		where = ""
	}
	return fmt.Sprintf("a failed call: %s number %d%s %s", f.Call.Name, f.Occurrence, where, what)
}

// Parse reads a fault's name.
func Parse(name string) (f Fault, err error) {
	if words := strings.Split(name, " "); len(words) == 4 {
		plus := strings.LastIndexByte(words[1], '+')
		addr, _ := strconv.ParseUint(words[1][plus+1:], 0, 64) // a bad number does not give the name again
		occurrence, _ := strconv.ParseUint(words[2], 10, 31)
		if i := slices.IndexFunc(Calls, func(c Call) bool { return c.Name == words[0] }); i > 0 && occurrence > 0 {
			f = Fault{&Calls[i], SiteIn(words[1][:max(plus, 0)], addr), uint32(occurrence), words[3]}
			if _, known := f.Rule(^abi.Situation(0)); known && f.Part().Name == name {
				return f, nil
			}
		}
	}
	return Fault{}, fmt.Errorf(`%q names no call that can fail so; a fault reads like "malloc 0x12b2 1 ENOMEM"`, name)
}

// Of returns the faults that take effect in an input's runs.
func Of(parts []input.Part) (faults []Fault) {
	for _, part := range parts {
		if part.Kind != input.Fault {
			continue
		}
		if f, err := Parse(part.Name); err == nil && len(faults) < abi.MaxFailures {
			faults = append(faults, f)
		}
	}
	return faults
}

// Check says why Of would leave one of an input's faults out.
func Check(parts []input.Part) error {
	count := 0
	for _, part := range parts {
		if part.Kind != input.Fault {
			continue
		}
		if _, err := Parse(part.Name); err != nil {
			return err
		}
		if count++; count > abi.MaxFailures {
			return fmt.Errorf("an input can have at most %d faults", abi.MaxFailures)
		}
	}
	return nil
}

// For returns each fault that a call which was passed could have had. The program can spoil that list.
func For(p *abi.FailableCall) (faults []Fault) {
	if int(p.Call) >= len(Calls) || p.Occurrence == 0 {
		return nil
	}
	for _, r := range Calls[p.Call].Rules {
		if r.Allows(p.Situation) {
			faults = append(faults, Fault{&Calls[p.Call], SiteIn(unix.ByteSliceToString(p.Module[:]), p.Addr), p.Occurrence, r.Result()})
		}
	}
	return faults
}

// Role is what a file's calls count as.
type Role int

// The roles. A Runtime makes its calls for its callers, and those of the Loader or Ours never fail.
const (
	Application Role = iota
	Runtime
	Loader
	Ours
)

// RoleOf is role_of of loaded.h.
func RoleOf(file string) Role {
	switch {
	case strings.HasPrefix(file, "libspotfuzz-"):
		return Ours
	case strings.HasPrefix(file, "ld.so"), strings.HasPrefix(file, "ld-") && !strings.HasPrefix(file, "ld-musl"):
		return Loader
	case symbols.Place{Module: file}.InRuntime():
		return Runtime
	}
	return Application
}
