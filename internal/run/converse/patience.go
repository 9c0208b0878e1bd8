package converse

import (
	"slices"
	"time"

	"spotfuzz/internal/target/abi"
)

// observer polls a program's threads, to tell whether it may still read or reply.
type observer struct {
	listPids func() []int
	busy     bool
	waits    []wait
	// stirs counts the times that the program has run and gone idle again.
	stirs  int
	lookAt time.Time
	// worked is what counts toward the time-out, and rested what does not.
	worked, rested time.Duration

	// usual has the waits from before the first message, and before those from before the latest.
	usual, before []wait
	// listeners are the sockets that a server waited on before it had our connection.
	listeners []string
}

func (o *observer) look(pids []int) {
	if passed := time.Since(o.lookAt); o.busy {
		o.worked += passed
	} else {
		o.rested += passed
	}
	threads, busy := scanTwice(pids)
	var waits []wait
	stirred := o.busy
	for _, t := range threads {
		if i := slices.IndexFunc(o.waits, t.isIn); i >= 0 && !o.busy {
			waits = append(waits, o.waits[i])
		} else if !t.runs {
			waits, stirred = append(waits, waitOf(t)), true
		}
	}
	// While it was being read, it may have woken or started a process.
	if !busy && (stirred && !slices.Equal(threads, scan(pids)) || !slices.Equal(pids, o.listPids())) {
		busy = true
	}
	if stirred && !busy {
		o.stirs++
	}
	o.busy, o.waits, o.lookAt = busy, waits, time.Now()
}

func (t thread) isIn(w wait) bool { return w.thread == t }

func (o *observer) has(test func(wait) bool) bool { return slices.ContainsFunc(o.waits, test) }

func (o *observer) sockets() (names []string) {
	for _, w := range o.waits {
		names = append(names, w.sockets...)
	}
	return names
}

// attends reports whether a thread waits to read a socket that may be our connection.
func (o *observer) attends() bool {
	isNew := func(name string) bool { return !slices.Contains(o.listeners, name) }
	return o.has(func(w wait) bool { return w.hidden || slices.ContainsFunc(w.sockets, isNew) })
}

// wakesWithin reports whether a timer that can be seen will end a wait so soon.
func (o *observer) wakesWithin(pause time.Duration) bool {
	return o.has(func(w wait) bool { return w.timeout <= pause })
}

func (o *observer) mayWake() bool {
	return o.has(func(w wait) bool { return w.timeout <= abi.LongestPause || w.uncertain })
}

// hasNewTimer reports whether the messages have set a timer that is due between two times. A time-out
// within a factor of two of the same call's before the first message is a periodic timer, and not new.
func (o *observer) hasNewTimer(from, to time.Duration) bool {
	return o.has(func(w wait) bool {
		isTick := func(u wait) bool {
			return u.dir == w.dir && u.call == w.call && u.timeout/2 <= w.timeout && w.timeout/2 <= u.timeout
		}
		return from <= w.timeout && w.timeout <= to && !slices.ContainsFunc(o.before, w.isIn) && !slices.ContainsFunc(o.usual, isTick)
	})
}

// mostStirs is how often a program may wake and not wait on its socket, before it is taken to poll that between sleeps.
const mostStirs = 16

// await waits until done. It gives up if the program is idle with no timer set, if only its periodic timer has
// woken it for abi.TickingPause or so many stirs, or if it has been idle for abi.LongestPause in all.
func (c *Conversation) await(stirs int, done func() (bool, error)) (ok bool, err error) {
	const inFlight = 20 * time.Millisecond // a wake-up may be on its way
	rested, stirred := c.rested, c.stirs
	err = c.until(func() (bool, error) {
		if ok, err = done(); ok || err != nil || c.busy {
			return ok, err
		}
		switch waited := c.rested - rested; {
		case !c.mayWake():
			return waited > inFlight, nil
		case c.waiting == Hasty && !c.wakesWithin(hastyPause): // a timer that cannot be seen is mostly a long time-out
			return waited > abi.MessagePause, nil
		case c.waiting == Hasty, len(c.others) > 0: // with other connections, an input must idle if it is to wait for long
			return waited > hastyPause, nil
		case c.usual != nil && c.hasNewTimer(abi.MessagePause, abi.LongestPause):
			return c.rested > abi.LongestPause, nil
		default:
			return c.stirs-stirred > stirs || waited > abi.TickingPause || c.rested > abi.LongestPause, nil
		}
	})
	return ok, err
}

// spinning returns a test for a program that will never rest: it polls in a loop, or works in
// the background while it waits on its socket.
func (c *Conversation) spinning() func() bool {
	worked, used := c.worked, usage{}
	return func() bool {
		if !c.busy {
			return false
		}
		if used == (usage{}) {
			used = usageOf(c.pids)
		}
		if c.worked-worked < c.patience || !c.attends() && !usageOf(c.pids).spinsSince(used) {
			return false
		}
		c.worked = worked // the time-out is for the program's work, and not for our waiting
		return true
	}
}

// until tries done, at growing intervals, and takes in the program's replies meanwhile.
func (c *Conversation) until(done func() (bool, error)) error {
	const shortest, longest = 100 * time.Microsecond, 50 * time.Millisecond
	for began := time.Now(); ; time.Sleep(min(shortest+time.Since(began)/4, longest)) {
		if c.pids = c.listPids(); len(c.pids) == 0 {
			return errEnded
		}
		c.look(c.pids)
		c.receive()
		if ok, err := done(); ok || err != nil {
			return err
		}
		if c.worked > c.timeout {
			return errOverdue
		}
		if c.waiting == Hasty && c.rested > hastyRests {
			return errDeaf
		}
	}
}
