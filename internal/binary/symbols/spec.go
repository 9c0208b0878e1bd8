package symbols

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Spec is a PLACE as a user types it: [MODULE+]NAME, [MODULE+]ADDR or [MODULE+]0xADDR-0xADDR.
type Spec struct {
	Module string // empty if none was typed
	Name   string // empty for an address or a range
	// Start and End bound the addresses, End excluded. A single address is a range of one byte.
	Start, End uint64
}

var addressRange = regexp.MustCompile(`^0[xX]([[:xdigit:]]{1,15})-0[xX]([[:xdigit:]]{1,15})$`)

// ParseSpec reads a PLACE. It splits off a module only if that is one of modules,
// since "+" also occurs in the names of libraries and of C++ operators.
func ParseSpec(text string, modules ...string) (Spec, error) {
	var s Spec
	rest := strings.TrimSpace(text)
	for _, module := range modules {
		if len(module) > len(s.Module) && strings.HasPrefix(rest, module+"+") {
			s.Module = module
		}
	}
	if s.Module != "" {
		rest = rest[len(s.Module)+1:]
	}
	// 63 bits leave room for End.
	addr, notNumber := strconv.ParseUint(rest, 0, 63)
	bounds := addressRange.FindStringSubmatch(rest)
	switch {
	case rest == "":
		return s, fmt.Errorf("%q names no function; give NAME or 0xADDR", text)
	case notNumber == nil:
		s.Start, s.End = addr, addr+1
	case bounds != nil:
		s.Start, _ = strconv.ParseUint(bounds[1], 16, 64) // the pattern admits only numbers
		s.End, _ = strconv.ParseUint(bounds[2], 16, 64)
		if s.End <= s.Start {
			return s, fmt.Errorf("the range %q ends before it starts", text)
		}
	default:
		s.Name = rest
	}
	return s, nil
}

// ParsePoint is ParseSpec where a range makes no sense.
func ParsePoint(text string, modules ...string) (Spec, error) {
	s, err := ParseSpec(text, modules...)
	if err == nil && s.End-s.Start > 1 {
		err = fmt.Errorf("%q is a range; give one address", text)
	}
	return s, err
}

// Names reports whether s names this symbol, as the file spells it or demangled.
func (s Spec) Names(symbol string) bool {
	return s.Name != "" && (s.Name == symbol || s.Name == Readable(symbol))
}

// Overlaps reports whether s has an address from start up to end.
func (s Spec) Overlaps(start, end uint64) bool { return s.Start < end && start < s.End }
