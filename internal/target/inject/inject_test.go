package inject

import (
	"encoding/binary"
	"testing"

	"spotfuzz/internal/target/abi"
)

func TestRuntimeHasEveryEntryPoint(t *testing.T) {
	blob := Runtime()
	for _, name := range []string{abi.SymStart, abi.SymAttach, abi.SymEdge, abi.SymCompare, abi.SymCompareCall, abi.SymModule} {
		if offset, ok := blob.Symbols[name]; !ok || offset >= len(blob.Text) {
			t.Errorf("%s is not in the text", name)
		}
	}
	if end := blob.Symbols[abi.SymModule] + binary.Size(abi.Module{}); end > len(blob.Text) {
		t.Errorf("the module ends at %d, past the text's %d bytes", end, len(blob.Text))
	}
	if blob.BSSOffset%abi.PageSize != 0 || blob.BSSOffset < len(blob.Text) {
		t.Errorf("the bss starts at %#x, after %#x bytes of text", blob.BSSOffset, len(blob.Text))
	}
}
