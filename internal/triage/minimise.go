package triage

import (
	"errors"
	"time"
)

// Shrinker removes from an input all that it can while same holds. With an error, it returns the best so far.
type Shrinker func(input []byte, same func([]byte) (bool, error)) ([]byte, error)

// minimiseFor is the time for one bug. Large blocks go first, so most of the gain comes early.
const minimiseFor = 10 * time.Second

var errTimeUp = errors.New("the time for minimising is up")

// minimise returns a bug as its minimised input shows it, or as it is if that gains nothing or does not repeat.
func (x *Examiner) minimise(b Bug, input []byte, limit time.Duration, shrink Shrinker) (Bug, []byte, error) {
	// A shorter command could do harm, as "rm -r /data/$(sfzx)" would, and a shorter climb would reach the marker only from our folders.
	if shrink == nil || !b.Reproduces || b.Breakout != nil {
		return b, input, nil
	}
	began := time.Now()
	first, err := x.examine(trial{input: input, quick: true})
	if err != nil || !sameBug(first.Crash, b.Crash) {
		return b, input, err
	}
	// Many variants hang, and must not take all the time.
	timeout := x.config.Timeout
	x.SetTimeout(min(timeout, max(time.Second, 4*time.Since(began))))
	small, err := shrink(input, func(variant []byte) (bool, error) {
		if time.Since(began) > limit {
			return false, errTimeUp
		}
		found, err := x.examine(trial{input: variant, quick: true})
		return sameBug(found.Crash, first.Crash) && found.Crash.Severity == first.Crash.Severity, err
	})
	if x.SetTimeout(timeout); err != nil && !errors.Is(err, errTimeUp) {
		return b, input, err
	}
	d := x.launcher.Delivery
	if in := d.Parse(small); !d.Clean(in).Equal(in) {
		small = d.Form.Bytes(d.Clean(in))
	}
	var found Finding
	for i := range repeats {
		if found, err = x.tryRung(x.rung, trial{input: small, quick: i < repeats-1}); err != nil || !sameBug(found.Crash, b.Crash) {
			return b, input, err
		}
	}
	b.Crash, b.InputSize = found.Crash, len(small)
	return b, small, nil
}

func sameBug(found, wanted *Crash) bool {
	return found != nil && found.ID == wanted.ID && found.Class == wanted.Class
}
