// Package order names the places at which threads switch, and finds them in each build.
//
// An input that has any order part runs one thread at a time, by rules that the simulated kernel
// (kernel/order), the tracer (tracer.Turns) and package steer all keep:
//
//   - The thread that first makes another is 1. The others are numbered as they are made.
//   - A thread runs until it waits, sleeps, yields or ends. The next by number that can run then
//     does. Sleeps end only when no thread can run, the earliest first.
//   - A Switch stops a thread before an instruction and holds it back, as a lowered priority does in
//     Burckhardt et al.'s PCT. It goes on when another switch names it, when no other thread can run or
//     will wake within abi.LongestHold, or after abi.HeldTurns turns.
//   - A thread that spins, or makes abi.TurnCalls calls in one turn, ends its turn and all holds.
//
// Linux may preempt a thread anywhere and for that long, so each such order is one that a real machine could give.
//
// Places are the calls in covered code, and its accesses to memory other than the stack. Those
// cover locks, atomic instructions, new threads, joins and system calls, and need no symbols.
package order

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"spotfuzz/internal/target/input"
)

// Place is an instruction of the original, as objdump -d shows it.
type Place struct {
	// Module is the name of a library's file, after links. It is empty for the program.
	Module string
	Addr   uint64
}

func (p Place) String() string {
	return strings.TrimPrefix(fmt.Sprintf("%s+%#x", p.Module, p.Addr), "+")
}

// Point is where a thread is about to run an instruction for the Pass'th time, from 1, since there has been a second thread.
type Point struct {
	Thread int
	Place
	Pass int
}

// Switch makes a thread give way at a point. If Next cannot run, the first after it that can does.
type Switch struct {
	Point
	Next int
}

// InTurn is the part that has threads take turns, with no switch.
var InTurn = input.Part{Kind: input.Order, Name: "threads take turns"}

// Part is how an input stores a switch. Later releases must read its name.
func (s Switch) Part() input.Part {
	return input.Part{Kind: input.Order, Name: fmt.Sprintf("thread %d at %s, pass %d, yields to %d", s.Thread, s.Place, s.Pass, s.Next)}
}

var switchName = regexp.MustCompile(`^thread ([1-9]\d{0,8}) at (?:([^/]+)\+)?0x([0-9a-f]{1,16}), pass ([1-9]\d{0,8}), yields to ([1-9]\d{0,8})$`)

// Parse reads the name of a part.
func Parse(name string) (_ Switch, ok bool) {
	words := switchName.FindStringSubmatch(name)
	if words == nil {
		return Switch{}, false
	}
	number := func(i, base int) uint64 {
		n, _ := strconv.ParseUint(words[i], base, 64) // the pattern admits only numbers that fit
		return n
	}
	return Switch{Point{int(number(1, 10)), Place{words[2], number(3, 16)}, int(number(4, 10))}, int(number(5, 10))}, true
}

// Of returns the switches among some parts.
func Of(parts []input.Part) (switches []Switch) {
	for _, part := range parts {
		if part.Kind != input.Order {
			continue
		}
		if s, ok := Parse(part.Name); ok {
			switches = append(switches, s)
		}
	}
	return switches
}

// Pass is a point that a run has come by.
type Pass struct {
	Point
	// Rivals are other threads that have touched the same memory in the run, where either writes.
	Rivals []int
	// More is set if the thread may have come by again, unseen.
	More bool
	// Early counts its passes before the input was needed. Only a guest has any, and its Pass leaves them out.
	Early int
}
