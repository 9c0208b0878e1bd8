package triage

import (
	"fmt"
	"strings"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
)

// faultCommands has gdb make a guest's calls fail under plain QEMU, and stop after the last. It returns "" if it cannot.
//
// The guest's code can be reached only through QEMU's gdb server, which shows no system calls and no mappings. So each
// fault gets a breakpoint on the C library's function, and a site is known by its offset in a page. A call on a
// descriptor is given a bad one, and so fails with EBADF.
func (e *emulated) faultCommands(faults []failure.Fault) string {
	p := e.isa
	if p == nil || len(faults) == 0 {
		return ""
	}
	returnsTo, argument := "*(unsigned *)$sp", func(i int) string { return fmt.Sprintf("((int *)$sp)[%d]", i+1) }
	if p.Link != isa.None {
		returnsTo, argument = "(unsigned long)$"+p.Names[p.Link], func(i int) string { return "$" + p.Names[p.Arguments[i]] }
	}
	text := "set breakpoint pending on\nbreak __libc_start_main\nbreak __uClibc_main\ncontinue\ndelete\n"
	for n, f := range faults {
		const inPage = abi.PageSize - 2 // the lowest bit chooses Thumb or MIPS16
		var site, change string
		switch rule, _ := f.Rule(^abi.Situation(0)); {
		case f.Call.Symbols != nil:
			for i := range 3 {
				if f.Call.Sizes>>i&1 != 0 {
					change += fmt.Sprintf(" && (%s = %d)", argument(i), -int64(^abi.HugeSize+1))
				}
			}
			if f.Site.Addr != 0 {
				site = fmt.Sprintf("(%s & %#x) == %#x && ", returnsTo, inPage, f.Site.Addr&inPage)
			}
		case f.Call.Shape < abi.UsesDescriptor:
			return ""
		case rule.Errno != 0:
			change = fmt.Sprintf(" && (%s = -1)", argument(0))
		case f.Call.Shape == abi.Writes:
			change = fmt.Sprintf(" && (%s = %[1]s / 2)", argument(2))
		default:
			change = fmt.Sprintf(" && (%s = 1)", argument(2))
		}
		text += fmt.Sprintf("set $seen%d = 0\nbreak *%s if %s++$seen%[1]d == %[4]d%s\n", n, f.Call.Name, site, f.Occurrence, change)
	}
	return text + strings.Repeat("continue\n", len(faults)) + "delete\n"
}

// exportFaults returns a runner that has gdb follow those commands.
func (e *emulated) exportFaults(s *script, path, runner, commands string) string {
	const attach = `socket=$0 commands=$1 root=$2 folders=$3 program=$4; shift 4
	{ until [ -S "$socket" ] || ! kill -0 $$; do sleep 0.1; done
	gdb-multiarch -batch -ex "set sysroot $root" -ex "set solib-search-path $folders" -ex "target remote $socket" -x "$commands" -ex detach "$program"; } >/dev/null 2>&1 &
	exec "$@"`
	var folders []string
	for _, folder := range e.libraryFolders(path) {
		folders = append(folders, `"$root"`+safetext.Shell("/"+strings.TrimPrefix(folder, string(e.qemu.Plain().Root))))
	}
	s.Shows += " The script has gdb-multiarch make the call fail; one on a descriptor then gives EBADF."
	s.line(`command -v gdb-multiarch >/dev/null || fail 'gdb-multiarch is missing; it makes the call fail'`)
	return fmt.Sprintf(` sh -c %s "$scratch/gdb.sock" %s "$root" ""%s "$program"%s -g "$scratch/gdb.sock"`,
		safetext.Shell(attach), s.add("faults.gdb", []byte(commands), 0o644), strings.Join(folders, ":"), runner)
}
