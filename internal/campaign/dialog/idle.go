package dialog

import (
	"slices"
	"sort"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// IdleTimes lie just past the usual time-outs, in seconds. The last is past nearly all.
var IdleTimes = []int{3, 7, 12, 33, 65, 125, 310, 610}

func isIdle(p input.Part) bool {
	return p.Kind == input.Message && p.Name != "" && messages.StepOf(p).Action == abi.ActionIdle
}

// Idles reports whether any message is followed by idling.
func Idles(in input.Input) bool { return slices.ContainsFunc(in.Parts, isIdle) }

// idleFor changes how long a message idles. With 0 it does not, and is dropped if that was all of it.
func (s script) idleFor(at, seconds int) script {
	step := s.step(at)
	if step.Seconds = seconds; seconds == 0 {
		if step.Action = abi.ActionNone; len(s.list[at].Data) == 0 {
			return s.replace(at)
		}
	}
	return s.replace(at, step.Part(s.list[at].Data))
}

// WithoutIdling returns an input that never idles.
func WithoutIdling(in input.Input) input.Input {
	s := scriptOf(in)
	for at := len(s.list) - 1; at >= 0; at-- {
		if isIdle(s.list[at]) {
			s = s.idleFor(at, 0)
		}
	}
	return s.input()
}

// IdleAfter returns an input that idles after one of its parts, on the same connection.
func IdleAfter(in input.Input, part, seconds int) input.Input {
	s := scriptOf(in)
	at := part - len(s.extras)
	return s.insert(at+1, messages.Step{Link: s.step(at).Link, Action: abi.ActionIdle, Seconds: seconds}.Part(nil)).input()
}

// ShortenIdling keeps only as much as an input needs to end as it does, since the original has to wait in earnest.
func ShortenIdling(in input.Input, run Runner) (_ input.Input, err error) {
	// A program that counts whole seconds, or looks at the clock once a second, may take so much longer on the real kernel.
	const margin = 2
	if !Idles(in) {
		return in, nil
	}
	want, err := run(in, false)
	s := scriptOf(in)
	for at := len(s.list) - 1; at >= 0 && err == nil; at-- {
		if !isIdle(s.list[at]) {
			continue
		}
		isEnough := func(seconds int) bool {
			var got Run
			if err == nil {
				got, err = run(s.idleFor(at, seconds).input(), false)
			}
			return err == nil && want.endsLike(got)
		}
		if isEnough(0) {
			s = s.idleFor(at, 0)
		} else if seconds := min(sort.Search(s.step(at).Seconds, isEnough)+margin, abi.MaxIdle); isEnough(seconds) {
			s = s.idleFor(at, seconds)
		}
	}
	return s.input(), err
}
