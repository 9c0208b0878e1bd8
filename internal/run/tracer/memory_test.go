package tracer

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzMappings(f *testing.F) {
	f.Add(uint64(0x1000), "/a folder/lib (1).so")
	f.Add(uint64(0x7f0000000000), "/two\nlines")
	f.Add(uint64(0), "")
	f.Fuzz(func(t *testing.T, start uint64, path string) {
		ParseMappings(path)
		if start >= 1<<63 || strings.HasPrefix(path, " ") || strings.Contains(path, `\012`) {
			return // the kernel's format cannot tell these
		}
		line := fmt.Sprintf("%x-%x r-xp 00002000 fe:00 12       %s\n", start, start+4096, strings.ReplaceAll(path, "\n", `\012`))
		all, want := ParseMappings(line), Mapping{start, start + 4096, 0x2000, true, false, true, path}
		if all.At(start+4095) != want || all.At(start+4096) != (Mapping{}) {
			t.Errorf("%q gave %+v", line, all)
		}
	})
}
