package mutate

import (
	"math/rand/v2"
	"testing"
	"time"

	"spotfuzz/exec"
)

// admitted returns the shares of mutants that run once it has been learned, without and with a change to a byte that makes them slow.
func admitted(hot int, finds func(slow bool, round int) bool) (cool, warm float64) {
	random := rand.New(rand.NewPCG(1, 2))
	seed, h := make([]byte, 37), new(HotBytes)
	var tried, run [2]float64
	for round := range 40_000 {
		mutant := make([]byte, len(seed))
		for range 3 {
			mutant[random.IntN(len(seed))] = 1
		}
		slow := mutant[hot]
		admit := h.Admit(file.Of(seed), file.Of(mutant), random.Float32())
		h.Observe([]exec.Result{{Duration: time.Duration(1+500*int(slow)) * time.Microsecond, New: finds(slow == 1, round)}}, time.Microsecond)
		if round >= 20_000 {
			tried[slow]++
			if admit {
				run[slow]++
			}
		}
	}
	return run[0] / tried[0], run[1] / tried[1]
}

func TestHotBytesAreChangedLessAndOthersAreNot(t *testing.T) {
	for _, hot := range []int{6, 35} { // in a whole word, and in the tail
		cool, warm := admitted(hot, func(_ bool, round int) bool { return round%100 == 0 })
		if cool < 0.99 || warm > 0.04 || warm == 0 {
			t.Errorf("with byte %d hot, %.3f of its mutants run, and %.3f of the others", hot, warm, cool)
		}
	}
}

func TestHotBytesThatPayAreLeftAlone(t *testing.T) {
	if _, warm := admitted(6, func(slow bool, _ int) bool { return slow }); warm < 0.99 {
		t.Errorf("only slow mutants find anything, and %.3f of them run", warm)
	}
}
