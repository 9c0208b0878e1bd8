package safetext

import (
	"bytes"
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func TestJSONKeepsItsMeaningAndObeysNothing(t *testing.T) {
	controls := []rune("\x1b\x7f\u0085\u009b\u202e\u2066\U000e0041")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom(append([]rune("a\\\"é😀\n"), controls...))).Draw(t, "text")
		data, _ := json.MarshalIndent([]string{text}, "", "  ")
		data = JSON(data)
		var got []string
		if err := json.Unmarshal(data, &got); err != nil || got[0] != text || bytes.ContainsAny(data, string(controls)) {
			t.Fatalf("%q became %q: %v", text, data, err)
		}
	})
}
