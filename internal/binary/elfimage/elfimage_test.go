package elfimage

import (
	"debug/elf"
	"os"
	"slices"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

const library = `int counted; int *pointers[70] = {&counted}; static int own, *near[70] = {[0] = &own, [69] = &own};
	int **first(void) { return near; } int second(void) { return counted; }`

// The loader needs no section headers, so neither may we.
func TestSymbolsAndRelocationsWithoutSections(t *testing.T) {
	for _, flag := range []string{"-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv", "-Wl,-z,pack-relative-relocs"} {
		path := testprog.C(t, library, "-shared", "-fPIC", flag)
		file, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		symbols, _ := file.Symbols()
		addr := func(name string) uint64 {
			return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })].Value
		}
		data, _ := os.ReadFile(path)
		clear(data[0x28:0x30]) // e_shoff
		clear(data[0x3c:0x40]) // e_shnum, e_shstrndx
		im, err := Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"counted", "pointers", "first", "second"} {
			if !slices.ContainsFunc(im.Symbols(), func(s Symbol) bool { return s.Name == name && s.Addr == addr(name) }) {
				t.Errorf("%s: %s is not among %v", flag, name, im.Symbols())
			}
		}
		for at, target := range map[uint64]string{addr("pointers"): "counted", addr("near"): "own", addr("near") + 69*8: "own"} {
			if !slices.Contains(im.Relocations(), Relocation{Addr: at, Target: addr(target)}) {
				t.Errorf("%s: nothing points %#x at %s", flag, at, target)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	data, _ := os.ReadFile(testprog.C(f, library, "-shared", "-fPIC", "-s", "-nostdlib", "-Wl,-N"))
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		im, err := Parse(data)
		if err != nil {
			return
		}
		im.Symbols()
		im.Relocations()
		im.Strings(elf.DT_NEEDED)
		_, _ = im.Frames() // a damaged table is an error like any other
		for _, text := range im.Text() {
			if uint64(len(im.At(text.Start))) < text.End-text.Start {
				t.Errorf("the text %+v is not all in the file", text)
			}
		}
	})
}
