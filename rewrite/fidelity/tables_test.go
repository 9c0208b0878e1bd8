package fidelity

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

// Each form jumps to .L0 to .L3 by rdi. The cases fall through to each other, so none is an orphan.
var handWrittenTables = map[string]struct{ jump, entry string }{
	"subtracted":       {"lea .Ltable(%rip), %rcx; sub (%rcx,%rdi,8), %rcx", ".quad .Ltable - CASE"},
	"bytes from label": {"lea .Ltable(%rip), %rdx; movzbl (%rdx,%rdi), %edx; lea .L0(%rip), %rcx; add %rdx, %rcx", ".byte CASE - .L0"},
	"signed words":     {"lea .Ltable(%rip), %rdx; movswq (%rdx,%rdi,2), %rcx; add %rdx, %rcx", ".word CASE - .Ltable"},
	"scaled":           {"lea .Ltable(%rip), %rdx; movzbl (%rdx,%rdi), %edx; lea .L0(%rip), %rcx; lea (%rcx,%rdx,4), %rcx", ".byte (CASE - .L0) / 4"},
	"from the entry":   {"lea .Ltable(%rip), %rdx; lea (%rdx,%rdi,4), %rdx; mov (%rdx), %eax; cltq; lea (%rdx,%rax), %rcx", ".long CASE - ."},
	"records":          {"lea .Ltable(%rip), %rdx; imul $6, %rdi; movslq 2(%rdx,%rdi), %rcx; add %rdx, %rcx", ".word 7; .long CASE - .Ltable"},
	"no table":         {"lea .L3(%rip), %rcx; shl $2, %edi; sub %rdi, %rcx", ""},
	// Where the sum is not understood, only cases that nothing falls into are found.
	"orphans": {"lea .Ltable(%rip), %rcx; mov (%rcx,%rdi,8), %rdx; not %rdx; add %rdx, %rcx", ".quad .Ltable - CASE - 1"},
}

func TestHandWrittenJumpTablesGiveAPathForEachCase(t *testing.T) {
	driver := testprog.C(t, "#include <stdio.h>\nint pick(long);\nint main(void) { return pick(getchar() & 3); }", "-O1", "-c")
	for name, form := range handWrittenTables {
		parallel(t, name, func(t *testing.T) {
			body, table := "add $1, %rax", ""
			if name == "orphans" {
				body += "; ret"
			}
			code := fmt.Sprintf("%s; xor %%eax, %%eax; jmp *%%rcx\n", form.jump)
			for i := range 4 {
				code += fmt.Sprintf(".L%d: %s\n", i, body)
				table += strings.ReplaceAll(form.entry, "CASE", fmt.Sprint(".L", i)) + "\n"
			}
			code += "ret\n"
			for _, function := range []string{code, ".cfi_startproc\n" + code + ".cfi_endproc\n"} {
				source := ".globl pick\npick:\n" + function + ".Ltable:\n" + table + `.section .note.GNU-stack, "", @progbits` + "\n"
				s := rewritten(t, command(testprog.Build(t, testprog.Source(t, "pick.s", source), driver, "-s")))
				e := testrun.Start(t, executors.Fork, s.config)
				paths := map[uint64]bool{}
				for _, input := range "0123" {
					result := e.Trace([]byte{byte(input)})
					if result.ExitCode < 1 || result.ExitCode > 4 {
						t.Errorf("input %c: %+v", input, result)
					}
					paths[result.Path] = true
				}
				check(t, e.Close())
				if len(paths) != 4 {
					t.Errorf("%d paths through\n%s", len(paths), source)
				}
			}
		})
	}
}

// No processor here runs APX, so the copy is only read. GNU as 2.40 needs the instructions as bytes.
func TestAPXCodeIsMovedOrCounted(t *testing.T) {
	t.Parallel()
	const marker = "\xd5\x58\x01\xc8\x62\xf4\xfc\x10\x01\xc8" // add r16, r17; add r16, rax, rcx
	program := testprog.Build(t, testprog.Source(t, "apx.s", `
		.globl main
		main: .cfi_startproc; .ascii "\325\130\001\310\142\364\374\020\001\310"; test %edi, %edi; jz 1f; inc %eax; 1: ret; .cfi_endproc
		other: .cfi_startproc; .byte 0xd5, 0x10, 0xff, 0xe0; .cfi_endproc # jmp r16
		.section .note.GNU-stack, "", @progbits
	`))
	s := rewritten(t, command(program))
	summary, err := rewrite.Program(program, rewrite.Options{Dir: s.config.TargetDir})
	check(t, err)
	if kept := summary.Modules[0].Kept; len(kept) != 1 || !strings.Contains(kept[0].Reason, "APX") || kept[0].Functions != 1 {
		t.Errorf("kept: %+v", kept)
	}
	fast, err := os.ReadFile(s.manifest.File(abi.Fast, 0))
	check(t, err)
	// A patch covers the start of the original.
	if n := strings.Count(string(fast), marker); n != 1 {
		t.Errorf("the fast build holds the instructions %d times", n)
	}
}
