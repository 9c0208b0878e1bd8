package forkserver

import (
	"errors"
	"fmt"
	"time"

	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/target/abi"
)

// guest keeps up the translations of a server that runs QEMU. Each run and each worker has those that the
// server had when it forked them. A nil one is for a program that is not emulated.
type guest struct {
	qemu *emulator.Emulator
	// plain keeps its root on the real kernel. It is nil for x86-64, and once it has been applied.
	plain *rooted.Guest
	// wasted is the time that the present worker has spent on translations that a new one would have.
	wasted          time.Duration
	failures        int
	hasSoughtPrints bool
	dense           dense
}

// dense says when the server is to make its dense code anew.
type dense struct {
	// made is when it last was, and cost how long that took. Before the first time, they are the server's start and a guess.
	made  time.Time
	cost  time.Duration
	isOld bool // the server has translated more since
}

// isDue reports whether runs have lost as much time as new code costs.
func (d *dense) isDue(t *abi.Translations) bool {
	const strayCost = 150 * time.Nanosecond // for the few blocks that a run then takes at the old speed
	pays := t.Strays > uint64(d.cost/strayCost)
	return (t.ChangeCount > 0 || pays && (d.isOld || t.Targets > 0)) && time.Since(d.made) > denseRest*d.cost
}

const (
	// renewal is about what a new worker costs, with the pages that it must learn again. One is started
	// when the old one has wasted as much, so at most twice the time is lost that foresight would lose.
	renewal = 4 * time.Millisecond
	// denseRest is how many times its cost passes before dense code is made again, which bounds its share.
	denseRest = 16
	// mostFailures bounds the restarts of a server that cannot come back from translating.
	mostFailures = 3
)

func (s *server) translations() *abi.Translations { return &s.agent.shared.Notes.Translations }

// checkGuest follows each start, whose error it takes.
func (s *server) checkGuest(err error) error {
	if s.guest != nil {
		s.guest.dense = dense{made: time.Now(), cost: renewal}
		s.translations().Nanos, s.translations().Avoidable = 0, 0
	}
	if s.guest == nil || s.translations().IsHooked != 0 || errors.As(err, new(realCall)) && s.simulated {
		return err
	}
	s.stop()
	cause := "it must load the program, and be a release from 7 to 11 that generates x86-64 code"
	if errors.As(err, new(realCall)) {
		cause = err.Error()
	} else if s.program.MemoryMB != 0 {
		cause = fmt.Sprintf("raise the memory limit of %d MB (-m), or check that it loads the program", s.program.MemoryMB)
	}
	return fmt.Errorf("%s did not begin to run %s; %s", s.guest.qemu.Command()[0], s.program.Path, cause)
}

// translate has the server translate what runs have listed. It reports false if that has stopped the server.
func (s *server) translate() bool {
	if s.guest == nil || s.link == nil || s.guest.failures >= mostFailures {
		return true
	}
	t, d, began := s.translations(), &s.guest.dense, time.Now()
	if t.Condenses = 0; !s.link.hasWorker && d.isDue(t) { // a worker would keep the old code in memory
		t.Condenses = 1
		s.findPrints()
		began = time.Now()
	} else if t.Listed == 0 {
		return true
	}
	for err := s.link.send(abi.Command{Kind: abi.CommandTranslate}); err == nil; {
		var reply abi.Reply
		if reply, err = s.link.receive(grace); err == nil && reply.Kind == abi.AgentHello {
			if d.isOld = true; t.Condenses != 0 {
				*d, t.Strays = dense{made: time.Now(), cost: max(time.Since(began), renewal)}, 0
			}
			return true
		}
		s.link.hasWorker = false
	}
	if s.guest.failures++; s.guest.failures == mostFailures {
		s.real.note = "QEMU's translations cannot be kept, so each run makes its own"
	}
	s.stop()
	return false
}

// isWorthRestarting reports whether runs have spent as long on code that they map as a new server would take to catch up.
// That translates each block twice. Any program but a guest has little to lose.
func (s *server) isWorthRestarting() bool {
	t := s.translations()
	return s.guest == nil || t.Nanos-t.Avoidable > uint64(s.startUp)+2*t.Avoidable
}

// findPrints tells the kernel, once, where dense code can take shortcuts.
func (s *server) findPrints() {
	if s.agent.setup.Shortcuts == 0 || s.guest.hasSoughtPrints {
		return
	}
	s.guest.hasSoughtPrints = true
	if modules, err := s.guest.qemu.ReadModules(s.mappedFiles()); err == nil { // else there are none
		s.agent.shared.Guest.Prints = modules.Prints()
	}
}

// renew ends a guest's worker if a new one would by now have paid for itself.
func (w worker) renew() {
	g, t := w.server.guest, w.server.translations()
	if g == nil || g.failures >= mostFailures {
		return
	}
	residents := time.Duration(t.ResidentMicros) * time.Microsecond
	if g.wasted > renewal+residents || g.dense.isDue(t) && time.Since(g.dense.made) > denseRest*residents {
		g.wasted = 0
		w.kill()
	}
}

// noteWaste follows each of the worker's batches, which began with the account at some nanos and avoidable.
// A worker keeps the pages that any of its runs has filled with code, so one that has translated much is ended too.
func (w worker) noteWaste(nanos, avoidable uint64) {
	const much = 10 * renewal // some thousand blocks, or a few MiB
	g, t := w.server.guest, w.server.translations()
	if g == nil {
		return
	}
	g.wasted += time.Duration(min(t.Avoidable-avoidable, uint64(time.Hour)))
	if t.Nanos-nanos > uint64(much) {
		g.wasted += much
	}
}
