package triage

import (
	"cmp"
	"debug/elf"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/launch"
)

//go:generate go run spotfuzz/internal/dev/cbuild program driver/caller.elf driver/caller.c -pthread

// The driver calls a library's function. The caller takes over a program's own call.
var (
	//go:embed driver/driver.c
	driverSource []byte
	//go:embed driver/caller.c
	callerSource []byte
	//go:embed driver/caller.elf
	callerProgram []byte
)

// callee is the function of --function.
type callee struct {
	module string
	addr   uint64
	// symbol is empty in a stripped file. Unless it is exported, only nm finds it.
	symbol   string
	exported bool
	// alone is set for a library that is fuzzed with no program.
	alone bool
	// hidden is as in point.
	hidden bool
	// dataArg and sizeArg count from 1.
	dataArg, sizeArg int
}

// hostsLibrary reports whether the program is the workspace's own, which only loads a library for --function.
func (x *Examiner) hostsLibrary() bool {
	return x.config.Function != "" && paths.Within(x.config.Program.Path, filepath.Join(filepath.Dir(x.config.TargetDir), ".host"))
}

// callee looks in the original or in the checked build. It returns nil without --function.
func (x *Examiner) callee(checked bool) (*callee, error) {
	points := x.points
	if checked {
		points = x.checked.points
	}
	i := slices.IndexFunc(points, func(at point) bool { return at.role == function })
	if i < 0 {
		return nil, nil
	}
	image, err := elfimage.Open(points[i].path)
	if err != nil {
		return nil, err
	}
	f := &callee{module: points[i].path, addr: image.Base() + points[i].offset, dataArg: cmp.Or(x.config.DataArg, 1), sizeArg: cmp.Or(x.config.SizeArg, 2)}
	f.alone, f.hidden = x.hostsLibrary(), points[i].hidden
	file, err := elf.Open(f.module)
	if err != nil {
		return f, nil // the address will do
	}
	defer file.Close()
	for i, list := range []func() ([]elf.Symbol, error){file.DynamicSymbols, file.Symbols} {
		symbols, _ := list() // it may have none
		for _, s := range symbols {
			if s.Value == f.addr && elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF {
				f.symbol, f.exported = s.Name, i == 0 && !s.VersionIndex.IsHidden()
				return f, nil
			}
		}
	}
	return f, nil
}

// callerOptions are those of caller.c.
func (f *callee) callerOptions() string {
	if f.hidden {
		return " -u"
	}
	return ""
}

// locate returns lines of shell that set $function for the file at $module. An address
// means nothing in another build, where the script must not call whatever lies there.
func (f *callee) locate(byName bool) (string, error) {
	if byName && f.exported {
		return "function=" + safetext.Shell(f.symbol), nil
	}
	sum, err := launch.Sum(f.module)
	other := `fail "$module is another build, and the function has no name by which to find it there"`
	if f.symbol != "" {
		other = fmt.Sprintf(`function=0x$({ nm "$module"; nm -D --without-symbol-versions "$module"; } 2>/dev/null | awk -v name=%s '$2 ~ /[TtW]/ && $3 == name { print $1; exit }')`+
			"\n\t"+`[ "$function" != 0x ] || fail "$module is another build, in which nm does not find the function"`, safetext.Shell(f.symbol))
	}
	return fmt.Sprintf("if is_build %s \"$module\"; then\n\tfunction=%#x\nelse\n\t%s\nfi", sum, f.addr, other), err
}
