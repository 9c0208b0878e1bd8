package finds

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHeldSeedsReadAsTheirFiles(t *testing.T) {
	h, s := &held{files: map[*Seed][]byte{}}, &Seed{Path: filepath.Join(t.TempDir(), "seed")}
	for _, text := range []string{"a short seed", "trimmed", strings.Repeat("long", longestHeld)} {
		if err := os.WriteFile(s.Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		h.drop(s)
		for _, limit := range []int{3, len(text), len(text), 3} {
			data, cut, err := h.read(nil, s, limit)
			if string(data) != text[:limit] || cut != (limit < len(text)) || err != nil {
				t.Fatalf("%d bytes of %.20q read as %.20q, %v, %v", limit, text, data, cut, err)
			}
			clear(data) // it is the caller's
		}
		if kept := h.size > 0; kept != (len(text) <= longestHeld) {
			t.Errorf("%d bytes are held of a seed of %d", h.size, len(text))
		}
	}
}
