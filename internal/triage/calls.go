package triage

import (
	"os"
	"path/filepath"
	"strings"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/calllist/csource"
	"spotfuzz/internal/target/input"
)

// exportCalls writes a library's calls as a C program, and adds the lines that build it. That is then $program.
// A checked copy and another processor need the driver instead, which takes no compiler.
func (x *Examiner) exportCalls(s *script, d *delivery.Delivery, in input.Input, how way) {
	p := x.config.Program
	library, err := csource.Describe(p.Library, p.Path)
	s.errs = append(s.errs, err)
	list := delivery.Calls(p, in)
	if s.Data = s.Input; !d.IsItsFile(in) {
		s.Data = filepath.Join(partsFolder, d.FileName)
	}
	source := csource.Program(list, library, s.Data)
	s.Source, s.Calls = "calls"+source.Ending, strings.Join(list.WithoutIdleTests().Lines(symbols.Readable), "\n")
	file := s.add(s.Source, []byte(source.Text), 0o644)
	switch {
	case how == onCheckedCopy:
	case x.emulated != nil:
		driver, err := os.ReadFile(p.Path)
		s.errs = append(s.errs, err)
		s.line(`[ "$program" -ef %s ] || fail "for a library in another place, build %s with a cross compiler"`, safetext.Shell(p.Library), s.Source)
		s.line("program=%s", s.add("driver", driver, 0o755))
	default:
		d.Code = nil
		// The loader looks for the library by its own name, and for those that it needs beside it.
		s.line(`folder=${program%%/*} name=%s`, safetext.Shell(filepath.Base(library.Soname)))
		s.line(`[ "$folder/$name" -ef "$program" ] || ln -s "$program" "$scratch/$name" || exit 2`)
		s.line(`%s -w -o "$scratch/calls" %s -x none "$program" -Xlinker -rpath -Xlinker "$scratch:$folder" -Wl,--disable-new-dtags,--allow-shlib-undefined || exit 2`, source.Compiler, file)
		s.line("program=$scratch/calls")
	}
}
