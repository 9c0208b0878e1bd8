package trust

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/target/input"
)

// sleeper takes a second for each byte of its input, or its whole time-out.
type sleeper struct {
	Confirmer
	limit    time.Duration
	finished []int // the sizes of the inputs that had all their time
}

func (s *sleeper) SetTimeout(limit time.Duration) { s.limit = limit }

func (s *sleeper) Confirm(ctx context.Context, in input.Input) (finds.Verdict, error) {
	took := time.Duration(len(in.Flat(nil))) * time.Second
	if s.limit != 0 {
		took = min(took, s.limit)
	}
	select {
	case <-time.After(took):
	case <-ctx.Done():
		return finds.Verdict{}, ctx.Err()
	}
	if took != s.limit {
		s.finished = append(s.finished, len(in.Flat(nil)))
	}
	return finds.Verdict{CutShort: took == s.limit}, nil
}

func (s *sleeper) Close() error { return nil }

func ofSize(size int) input.Input { return input.Form{}.Of(make([]byte, size)) }

// patientExaminer waits for each examination to end.
type patientExaminer struct{ *examiner }

func newPatientExaminer(t *testing.T, original Confirmer) patientExaminer {
	e := &examiner{clock: ledger.NewClock(t.Context(), ledger.NewAccounts(0, 0), 0), confirmer: &confirmer{original: original}, backlog: new(backlog)}
	e.backlog.ctx, e.backlog.stop = context.WithCancel(t.Context())
	return patientExaminer{e}
}

func (e patientExaminer) ask(s suspect) error { return e.settle(e.examiner.ask(s)) }
func (e patientExaminer) finishSlow() error   { return e.settle(e.examiner.finishSlow()) }

func (e patientExaminer) settle(err error) error {
	if e.pending != nil {
		e.collect(time.Hour)
	}
	return err
}

func TestALongExaminationGoesOnBesideTheWorkerAndIsPaidFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		original := new(sleeper)
		e, began := newPatientExaminer(t, original).examiner, time.Now()
		e.slow = []suspect{{input: ofSize(20), reason: likely}}
		if err := e.finishSlow(); err != nil || time.Since(began) != longestWait || e.ready() {
			t.Errorf("the worker waited %v, or may start another: %v", time.Since(began), err)
		}
		e.clock.Enter(e.clock.Accounts.Confirming)
		time.Sleep(time.Minute)
		before := e.clock.Balance()
		if !e.ready() || len(original.finished) != 1 || before-e.clock.Balance() != 20*time.Second-longestWait {
			t.Errorf("examined inputs of %v bytes, for %v more", original.finished, before-e.clock.Balance())
		}
	})
}

func TestASuspectThatIsCutOffIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, began := newPatientExaminer(t, new(sleeper)).examiner, time.Now()
		e.clock.Ctx = e.backlog.ctx
		e.slow = []suspect{{input: ofSize(3), reason: likely}, {input: ofSize(600), reason: likely}, {input: ofSize(1), reason: likely}}
		err := e.finishSlow()
		e.handOver()
		time.AfterFunc(10*time.Second, e.backlog.stop)
		if left := e.workOff(); err != nil || len(left) != 2 || time.Since(began) != longestWait+10*time.Second {
			t.Errorf("%d are left after %v: %v", len(left), time.Since(began), err)
		}
	})
}

func TestASlowSuspectIsExaminedInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		original := new(sleeper)
		h := newPatientExaminer(t, original)
		err := errors.Join(h.ask(suspect{input: ofSize(30)}), h.ask(suspect{input: ofSize(20), reason: likely}), h.finishSlow(), h.finishSlow())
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
				c.ask(ofSize(size))
			} else if _, finished := c.probe(t.Context(), ofSize(size)); finished != (i == 3) {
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
		e := newPatientExaminer(t, new(sleeper))
		slow, waits := suspect{input: ofSize(20), reason: likely}, 0
		if err := errors.Join(e.ask(slow), e.ask(slow), e.finishSlow()); err != nil {
			t.Fatal(err)
		}
		for ; !e.slowIsDue() && waits < 100; waits++ {
			_ = e.ask(suspect{input: ofSize(1)}) // it saves nothing, and so cannot fail
		}
		if waits != 19 { // with the two first tries, as long as the slow one took
			t.Errorf("the second slow suspect waits for %d others", waits)
		}
	})
}
