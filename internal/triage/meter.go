package triage

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/proc"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

const (
	// meterTick gives some dozens of stacks in half a second. Linux counts a process's time in half of it.
	meterTick = 20 * time.Millisecond
	// mostMemory ends a metered run.
	mostMemory = 1 << 30
	// longestRun ends a conversation of very many messages, whose time-out leaves out the pauses between them.
	longestRun = time.Minute
)

// A meter follows one run of the original. It takes its processor time and its memory, and pauses it now and then to see where it is.
type meter struct {
	// limit is the processor time, in seconds, at which the run is ended. It is paused from lookFrom on.
	limit, lookFrom float64
	// patience, if set, ends a run that has used no processor for so long, after a look at each thread.
	patience time.Duration
	// look, if set, is called for each paused thread in the place of taking its stack. It reports whether the run is to go on.
	look func(task tracer.Task, seconds float64, idle bool) bool

	// These are the outcome. capped says that the run was ended for its time or its memory, and idle for waiting.
	Finding
	seconds      float64
	memory       int64
	capped, idle bool
	stacks       []unwind.Stack

	mu      sync.Mutex
	tasks   map[tracer.Task]tracer.Task // each with its process
	used    map[tracer.Task]float64     // by process
	pausing map[tracer.Task]bool
}

// meter makes the run.
func (x *Examiner) meter(input []byte, m *meter) (err error) {
	// The limit on real time allows for a busy machine.
	const slowdown, least = 6, 2 * time.Second
	defer x.SetTimeout(x.config.Timeout)
	timeout := least + m.patience + time.Duration(slowdown*m.limit*float64(time.Second))
	if x.emulated != nil {
		timeout /= emulatedSlowdown
	}
	x.SetTimeout(timeout)
	m.tasks, m.used, m.pausing = map[tracer.Task]tracer.Task{}, map[tracer.Task]float64{}, map[tracer.Task]bool{}
	ctx, end := context.WithCancel(x.ctx)
	var ticking sync.WaitGroup
	ticking.Go(func() {
		m.tickUntil(ctx)
		end()
	})
	m.Finding, err = x.run(trial{input: input, ctx: ctx, observer: observer{born: m.born, ending: m.ending, paused: func(task tracer.Task) bool {
		m.mu.Lock()
		ours, seconds, idle := m.pausing[task], m.seconds, m.idle
		m.mu.Unlock()
		switch {
		case !ours:
			return false
		case m.look == nil:
			x.takeStack(task, &m.stacks)
		case !m.look(task, seconds, idle):
			end()
		}
		m.resume(task)
		return true
	}}})
	end()
	ticking.Wait()
	return err
}

// takeStack ends a guest's run, since QEMU shows its registers only on the way to a fatal signal.
func (x *Examiner) takeStack(task tracer.Task, stacks *[]unwind.Stack) {
	if x.emulated != nil && x.emulated.watch == nil {
		return
	}
	on := x.machineOf(task)
	on.whenExact(task, func() { *stacks = append(*stacks, on.space(task).Walk(on.registers(task))) })
}

// addGuestStacks runs a guest a few more times, for a stack from each.
func (x *Examiner) addGuestStacks(input []byte, m *meter, from float64) error {
	const wanted = 4
	for i := len(m.stacks); x.emulated != nil && x.emulated.isa != nil && i < wanted; i++ {
		again := &meter{limit: from + 1, lookFrom: from}
		if err := x.meter(input, again); err != nil || len(again.stacks) == 0 {
			return err
		}
		m.stacks = append(m.stacks, again.stacks...)
	}
	return nil
}

func (m *meter) hasEnded() bool { return !m.capped && !m.idle && m.Status != exec.TimedOut }

func (m *meter) born(task tracer.Task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tasks[task], _ = task.Process()
}

func (m *meter) ending(task tracer.Task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.read(task)
	delete(m.tasks, task)
}

// read notes what a task's process has used, and reports whether the task is at work.
func (m *meter) read(task tracer.Task) (runs bool) {
	stat, process := proc.Stat(int(task)), m.tasks[task]
	more := max(stat.CPUTime()-m.used[process], 0)
	m.used[process] += more
	kilobytes, _ := strconv.ParseInt(strings.TrimSuffix(proc.Field(task.Proc().Text("status"), "VmHWM"), " kB"), 10, 64) // a task that is gone has none
	m.seconds, m.memory = m.seconds+more, max(m.memory, kilobytes<<10)
	return stat.State == "R"
}

// tickUntil returns when the run is to end.
func (m *meter) tickUntil(ctx context.Context) {
	ticker := time.NewTicker(meterTick)
	defer ticker.Stop()
	for worked, late := time.Now(), time.After(longestRun); ; {
		select {
		case <-ctx.Done():
			return
		case <-late:
			m.capped = true
			return
		case <-ticker.C:
			if !m.tick(&worked) {
				return
			}
		}
	}
}

// tick takes when the run was last seen at work.
func (m *meter) tick(worked *time.Time) (goOn bool) {
	const lastLook = 10 * meterTick
	m.mu.Lock()
	defer m.mu.Unlock()
	idleFor := time.Since(*worked) - m.patience
	if m.patience > 0 && idleFor > 0 && len(m.tasks) > 0 {
		for task := range m.tasks {
			if !m.idle {
				m.pause(task)
			}
		}
		m.idle = true
		return idleFor < lastLook
	}
	for task := range m.tasks {
		before := m.seconds
		runs := m.read(task)
		if runs && m.seconds >= m.lookFrom {
			m.pause(task)
		}
		if runs && m.seconds > before || m.pausing[task] {
			*worked = time.Now()
		}
	}
	m.capped = m.seconds >= m.limit || m.memory >= mostMemory
	return !m.capped
}

// pause uses a signal that no thread can block. The tracer keeps it from the program.
func (m *meter) pause(task tracer.Task) {
	if !m.pausing[task] {
		m.pausing[task] = unix.Tgkill(int(m.tasks[task]), int(task), unix.SIGSTOP) == nil
	}
}

func (m *meter) resume(task tracer.Task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pausing[task] = false
}

// isAlone reports whether the run has one thread. QEMU has one of its own beside it.
func (m *meter) isAlone(emulated bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.tasks) == 1 || emulated && len(m.tasks) == 2 && len(m.used) == 1
}
