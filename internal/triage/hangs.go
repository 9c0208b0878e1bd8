package triage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// Verdict is what the original program does with a hang.
type Verdict string

// The verdicts.
const (
	// Endless is a loop that compares the same values in each turn, and still does a second later.
	Endless Verdict = "endless"
	// Slow ends, and Unfinished is still getting somewhere at the cap on time or memory.
	Slow       Verdict = "slow"
	Unfinished Verdict = "unfinished"
	// Waits uses no processor, as in a deadlock.
	Waits Verdict = "waits"
	// Quick is no hang on the original.
	Quick Verdict = "quick"
)

// Hang is a group of hangs in one loop, described by its smallest input.
type Hang struct {
	Verdict Verdict `json:"verdict"`
	// Site is the head of the loop. It is nil if that is not known.
	Site *Frame `json:"site,omitempty"`
	// Seconds is the processor time that the input has taken, or was given.
	Seconds   float64  `json:"seconds"`
	Input     string   `json:"input"`
	InputSize int      `json:"input_size"`
	Files     []string `json:"files"`
}

// In seconds of processor time: each file gets briefLook, of which the second half is past most start-ups, and one of each group longLook.
const briefLook, longLook = 0.6, 10

// mostStacks is the share of a run's stacks that are in its loop. Some may be in the loop around it.
const mostStacks = 0.8

// Hangs groups hang files by the loop that they are in, in the order of their first files.
func (x *Examiner) Hangs(files []string, done func()) ([]Hang, error) {
	hangs := []Hang{}
	for _, file := range files {
		h, err := x.lookAt(file, briefLook)
		if err != nil {
			return nil, err
		}
		hangs = join(hangs, h)
		done()
	}
	var settled []Hang
	for _, h := range hangs {
		if h.Verdict == Endless || h.Verdict == Unfinished {
			long, err := x.lookAt(h.Input, longLook)
			if err != nil {
				return nil, err
			}
			if h.Verdict, h.Seconds = long.Verdict, long.Seconds; h.Verdict == Quick {
				h.Verdict = Slow
			}
		}
		settled = join(settled, h)
	}
	return append(hangs[:0], settled...), nil
}

// join adds some hangs to their group.
func join(groups []Hang, h Hang) []Hang {
	i := slices.IndexFunc(groups, func(g Hang) bool { return g.Verdict == h.Verdict && g.site() == h.site() })
	if i < 0 {
		return append(groups, h)
	}
	files := slices.Concat(groups[i].Files, h.Files)
	if h.InputSize < groups[i].InputSize {
		groups[i] = h
	}
	groups[i].Files = files
	return groups
}

func (h *Hang) site() Frame {
	if h.Site == nil {
		return Frame{}
	}
	return *h.Site
}

// lookAt runs a file for at most limit. A brief look also finds its loop, and only presumes that it is endless.
func (x *Examiner) lookAt(file string, limit float64) (Hang, error) {
	const patience = 1500 * time.Millisecond
	input, err := ReadFile(file)
	if err != nil {
		return Hang{}, err
	}
	m := &meter{limit: limit, lookFrom: briefLook / 2, patience: patience}
	l := &looker{x: x, m: m, isBrief: limit == briefLook, turns: map[tracer.Task]seenTurn{}}
	if m.look = l.look; l.isBrief {
		m.limit *= 2 // for stepping, which takes the program's time too
	}
	err = x.meter(input, m)
	if err == nil && l.isBrief && len(m.stacks) > 0 && !m.idle {
		err = x.addGuestStacks(input, m, m.lookFrom)
	}
	h := Hang{Verdict: Unfinished, Seconds: roundSeconds(m.seconds), Input: file, InputSize: len(input), Files: []string{file}}
	share := mostStacks
	switch {
	case m.idle:
		if h.Verdict = Waits; len(m.stacks) > 0 {
			h.Site = new(placeOf(culprit(m.stacks[len(m.stacks)-1].Frames, false)))
		}
		return h, err
	case m.hasEnded() && !l.hasEnded:
		h.Verdict, m.stacks = Quick, nil
	case len(l.turns) > 0 && !l.advances:
		h.Verdict, share = Endless, 1
	}
	if loop, found := unwind.Loop(m.stacks, share); found {
		h.Site = new(placeOf(loop))
	}
	return h, err
}

// looker looks at the paused threads of one run of a hang.
type looker struct {
	x       *Examiner
	m       *meter
	isBrief bool
	turns   map[tracer.Task]seenTurn
	// advances is set once a thread has been seen to get somewhere, and hasEnded once the run has been ended from here.
	advances, hasEnded bool
	// newest is the last thread to start, of those that wait. The others mostly wait for it.
	newest tracer.Task
}

type seenTurn struct {
	turn
	at float64
}

func (l *looker) look(task tracer.Task, seconds float64, idle bool) (goOn bool) {
	const apart = 1.2 // seconds, so that a loop which waits for the clock has compared another time
	if idle {
		if task > l.newest {
			l.newest = task
			l.x.takeStack(task, &l.m.stacks)
		}
		return true
	}
	s := &stepper{task: task, code: map[uint64]*instruction{}}
	before, isSeen := l.turns[task]
	if !l.advances && (!isSeen || seconds >= before.at+apart) {
		now, found := s.findTurn()
		l.turns[task], l.advances = seenTurn{now, seconds}, !found || isSeen && now != before.turn
		// With other threads or processes, one that sleeps may yet end the loop.
		if l.hasEnded = !l.advances && (l.isBrief && l.x.emulated == nil || isSeen && l.m.isAlone(l.x.emulated != nil)); l.hasEnded {
			l.takeStacks(s, now)
			return false
		}
	}
	if !l.isBrief {
		return true
	}
	l.x.takeStack(task, &l.m.stacks)
	l.hasEnded = l.x.emulated != nil || seconds >= briefLook
	return seconds < briefLook || l.x.emulated != nil
}

// takeStacks takes one at each step of a turn, in the place of any others.
func (l *looker) takeStacks(s *stepper, t turn) {
	if !l.isBrief {
		return
	}
	space := l.x.modules.Space(s.task)
	l.m.stacks = nil
	for ok := true; ok && len(l.m.stacks) < t.steps; _, ok = s.step() {
		l.m.stacks = append(l.m.stacks, space.Stack(new(s.task.Registers())))
	}
}

// Title says in one line what the hang is.
func (h *Hang) Title() string {
	title := map[Verdict]string{
		Endless:    "an endless loop",
		Slow:       fmt.Sprintf("a slow loop, which ends after %.1f s,", h.Seconds),
		Unfinished: fmt.Sprintf("a slow loop, still advancing when stopped after %.1f s,", h.Seconds),
		Waits:      "a wait that uses no processor",
		Quick:      "no hang on the original program",
	}[h.Verdict]
	if h.Site == nil {
		return strings.TrimSuffix(title, ",")
	}
	return fmt.Sprintf("%s at %s", title, h.Site)
}

// Text describes the hang for a terminal.
func (h *Hang) Text() string {
	var l lines
	l.add("input", "%s (%d bytes; the smallest of %d)", h.Input, h.InputSize, len(h.Files))
	return fmt.Sprintf("hang: %s\n%s", safetext.Terminal(h.Title()), l.String())
}
