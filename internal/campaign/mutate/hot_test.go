package mutate

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestHotBytesAreChangedLessAndOthersAreNot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seed, h := make([]byte, 37), new(HotBytes)
	for _, hot := range []int{6, 35} { // in a whole word, and in the tail
		var tried, admitted [2]float64
		for round := range 40_000 {
			mutant := make([]byte, len(seed))
			for range 3 {
				mutant[random.IntN(len(seed))] = 1
			}
			isHot := mutant[hot]
			run := h.Admit(seed, mutant, random.Float32())
			h.Observe(func(int) time.Duration { return 1 + 500*time.Duration(isHot) }, 1)
			if round >= 20_000 {
				tried[isHot]++
				if run {
					admitted[isHot]++
				}
			}
		}
		if cool, warm := admitted[0]/tried[0], admitted[1]/tried[1]; cool < 0.99 || warm > 0.03 || warm == 0 {
			t.Errorf("with byte %d hot, %.3f of its mutants run, and %.3f of the others", hot, warm, cool)
		}
		*h = HotBytes{}
	}
}
