package world

import "testing"

func TestNoDrawRepeats(t *testing.T) {
	random, seen := Random{Seed: 1}, map[string]bool{}
	for n := range 200_000 {
		id := string(random.Draw(0, 16, 0))
		if seen[id] {
			t.Fatalf("draw %d is an earlier one", n)
		}
		seen[id] = true
	}
}
