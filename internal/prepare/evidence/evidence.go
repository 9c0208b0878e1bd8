// Package evidence watches the original program run, to see which of its
// libraries the input reaches.
//
// When the program first reads its input, every function of a watched library
// gets a breakpoint. A breakpoint that is hit is removed for good, and the
// branches that follow it get one. So a run stops only at code that no earlier
// run has reached, and such a stop shows that the library treats inputs differently.
package evidence

import (
	"errors"

	"spotfuzz/exec"
)

// Library is what the runs so far show about one shared library, or one program that they executed.
type Library struct {
	// Path is absolute, and has the file name under which the library was opened.
	Path     string
	CodeSize int
	// OpenedBy is the file whose call of dlopen first loaded the library, as a
	// plug-in or as one's dependency. It is empty if none did.
	OpenedBy string
	// Executed says that it is a program.
	Executed bool
	// Ran says that its code ran after the input was read. Constructors and
	// destructors do not count.
	Ran bool
	// Differing counts the basic blocks that some input reached and the baseline did not.
	Differing int

	code *code
}

// Study gathers evidence over runs of one program. One goroutine uses it at a time.
type Study struct {
	// Libraries are those seen so far, in load order.
	Libraries []*Library
	// ReadsInput is set once a run has been seen to read its input.
	ReadsInput bool
	// UsesTLS is set once a run has done a handshake with us.
	UsesTLS bool
	// Function, if set before the first run, is how the program gets its input.
	Function *Function

	program exec.Program
	watch   func(*Library) bool
	files   map[string]*Library // all that was mapped as code, by real path
	// fromStart is set where no system call reads the input, as when it is an argument.
	// Libraries then get breakpoints as they load, and only Differing is evidence.
	fromStart bool
}

// New starts a study. A library is watched for as long as watch says so.
func New(p exec.Program, watch func(*Library) bool) *Study {
	return &Study{program: p, watch: watch, files: map[string]*Library{}}
}

// ErrStuck means that the program neither ended nor read its input in time.
var ErrStuck = errors.New("the program neither ends nor reads its input")

// baselineInput is in no format, so that it reaches little that a real input does not.
var baselineInput = []byte("\x01not a known format\n")

// Baseline makes the runs that later ones are compared with. There are two, so
// that blocks which vary from run to run are less often credited to an input.
func (s *Study) Baseline() error {
	if err := s.run(baselineInput, false); err != nil {
		return err
	}
	s.fromStart = !s.ReadsInput
	return s.run(baselineInput, false)
}

// Try runs one more input.
func (s *Study) Try(input []byte) error { return s.run(input, true) }

// file returns the entry for a file that is mapped as code, by its real path
// and by the path that opened it. Only sound shared libraries join s.Libraries.
func (s *Study) file(real, opened string, lasting bool) (lib *Library, first bool) {
	if lib := s.files[real]; lib != nil {
		return lib, false
	}
	lib = &Library{Path: opened, code: &code{path: real}}
	s.files[real] = lib
	if lasting {
		lib.CodeSize = lib.code.inspect()
	}
	if lib.CodeSize > 0 {
		s.Libraries = append(s.Libraries, lib)
	}
	return lib, true
}

func (s *Study) watched(lib *Library) bool { return lib.CodeSize > 0 && s.watch(lib) }
