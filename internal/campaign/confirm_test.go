package campaign

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// sleeper takes a second for each byte of its input, or its whole time-out.
type sleeper struct {
	Confirmer
	limit    time.Duration
	finished []int // the sizes of the inputs that had all their time
}

func (s *sleeper) SetTimeout(limit time.Duration) { s.limit = limit }

func (s *sleeper) Confirm(input []byte) (Verdict, error) {
	took := time.Duration(len(input)) * time.Second
	if s.limit != 0 {
		took = min(took, s.limit)
	}
	time.Sleep(took)
	if took != s.limit {
		s.finished = append(s.finished, len(input))
	}
	return Verdict{CutShort: took == s.limit}, nil
}

func TestASlowSuspectIsExaminedInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		original := new(sleeper)
		h := &examiner{clock: newClock(t.Context(), newAccounts(past{}), 0), confirmer: &confirmer{original: original}}
		err := errors.Join(h.ask(suspect{input: make([]byte, 30)}), h.ask(suspect{input: make([]byte, 20), reason: likely}), h.finishSlow(), h.finishSlow())
		if err != nil || !slices.Equal(original.finished, []int{20}) {
			t.Errorf("examined inputs of %v bytes to the end: %v", original.finished, err)
		}
	})
}

func TestAnInputThatHangsCannotHoldUpTheHeapStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &confirmer{original: new(sleeper)}
		var seconds []float64
		for i, size := range []int{3, 3, 3, 3, 100, 100, 100} {
			began := time.Now()
			if i == 6 { // a crash gets all the time that it needs
				c.ask(make([]byte, size))
			} else if _, finished := c.probe(make([]byte, size)); finished != (i == 3) {
				t.Errorf("probe %d: finished is %v", i, finished)
			}
			seconds = append(seconds, time.Since(began).Seconds())
		}
		if want := []float64{0.5, 1, 2, 3, 12, 12, 100}; !slices.Equal(seconds, want) {
			t.Errorf("took %v seconds, want %v", seconds, want)
		}
	})
}

func TestSlowSuspectsAreDueThoughOthersKeepComing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &examiner{clock: newClock(t.Context(), newAccounts(past{}), 0), confirmer: &confirmer{original: new(sleeper)}}
		slow, waits := suspect{input: make([]byte, 20), reason: likely}, 0
		if err := errors.Join(e.ask(slow), e.ask(slow), e.finishSlow()); err != nil {
			t.Fatal(err)
		}
		for ; !e.slowIsDue() && waits < 100; waits++ {
			_ = e.ask(suspect{input: make([]byte, 1)}) // it saves nothing, and so cannot fail
		}
		if waits != 19 { // with the two first tries, as long as the slow one took
			t.Errorf("the second slow suspect waits for %d others", waits)
		}
	})
}
