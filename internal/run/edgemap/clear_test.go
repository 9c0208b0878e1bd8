package edgemap

import (
	"bytes"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// What start-up has counted must not pass for the first run's doing, in any module.
func TestClearEmptiesEveryWindow(t *testing.T) {
	counters := bytes.Repeat([]byte{1}, 8*Line)
	m := New(len(counters), abi.Span{Size: 2 * Line}, abi.Span{Offset: 4 * Line, Size: 3 * Line})
	m.Clear(counters)
	var result exec.Result
	m.Collect(counters, &result, true)
	if len(result.Hits) > 0 {
		t.Errorf("%d counters are left, the first at %d", len(result.Hits), result.Hits[0].Edge)
	}
}
