package syscalls

import (
	"fmt"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

func TestEveryRowIsRead(t *testing.T) {
	if got, want := len(All()), strings.Count(table, "\nCALL("); got != want {
		t.Errorf("read %d of %d rows", got, want)
	}
	for _, call := range All() {
		if row := fmt.Sprintf("CALL(%d, %s, %s,", call.Number, call.Name, call.Treatment); strings.Contains(table, row) == (call.StartUp == "") {
			t.Errorf("%s has the start-up class %q", call.Name, call.StartUp)
		}
	}
	if Name(59) != "execve" || Name(999) != "number 999" {
		t.Errorf("%s, %s", Name(59), Name(999))
	}
}

func TestNumbersAreTheKernels(t *testing.T) {
	source := "#include <sys/syscall.h>\n"
	for _, call := range All() {
		source += fmt.Sprintf("#ifdef __NR_%s\n_Static_assert(__NR_%[1]s == %d, \"%[1]s\");\n#endif\n", call.Name, call.Number)
	}
	testprog.Run(t, "gcc", "-fsyntax-only", testprog.Source(t, "numbers.c", source))
}
