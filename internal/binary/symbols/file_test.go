package symbols

import (
	"testing"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/dev/testprog"
)

func TestAnAddressHasOnlyItsOwnFunctionsName(t *testing.T) {
	file, err := elfimage.Open(testprog.Build(t, testprog.Source(t, "names.cc", `
		asm(".text; .type sized, @function; .type longer_alias, @function; longer_alias: sized: nop; ret;"
		    ".size sized, 2; .size longer_alias, 2; .skip 16");
		namespace ns { void parse(int) {} }
		int main() {}`)))
	if err != nil {
		t.Fatal(err)
	}
	functions, starts := ReadFunctions(file), map[string]uint64{}
	for _, f := range functions {
		name, start, _, _ := functions.At(f.Addr)
		starts[name] = start
	}
	if starts["sized"] == 0 || starts["ns::parse"] == 0 {
		t.Fatalf("the functions are %v", starts)
	}
	for offset, want := range []string{"sized", "sized", "", ""} {
		if got, _, _, _ := functions.At(starts["sized"] + uint64(offset)); got != want {
			t.Errorf("sized+%d is in %q, want %q", offset, got, want)
		}
	}
}
