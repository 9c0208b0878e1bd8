package tracer

import (
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// traced starts a command, and lets it run.
func traced(t *testing.T, name string, args ...string) *Family {
	family := stopped(t, name, args...)
	family.Root.Continue(0)
	return family
}

// stopped starts a command, as far as its first instruction.
func stopped(t *testing.T, name string, args ...string) *Family {
	command := exec.Command(name, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := command.Start(); err != nil {
		panic(err) // t.Fatal would end the tracing thread, for which the test waits
	}
	task := Task(command.Process.Pid)
	_ = command.Process.Release()
	if _, err := Wait(task); err != nil {
		t.Error(err)
	}
	return NewFamily(task)
}

// With no patience, any death between two steps of next would be lost.
func TestLingerReportsEveryDeath(t *testing.T) {
	OnThread(func() {
		for i := range 300 {
			family := traced(t, "true")
			e, more := NewLinger(time.Now().Add(time.Minute), 0).next(family)
			if !more || !e.Gone() {
				t.Errorf("run %d was over before its end was reported", i)
				family.End()
				return
			}
		}
	})
}

func TestLingerReportsADeathAtTheDeadline(t *testing.T) {
	OnThread(func() {
		family := traced(t, "true")
		family.Root.AwaitStop()
		linger := NewLinger(time.Now().Add(-time.Second), Brisk)
		if e, more := linger.next(family); !more || !e.Gone() || linger.Overdue {
			t.Errorf("got %+v, more %v, overdue %v", e, more, linger.Overdue)
			family.End()
		}
	})
}

func TestLingerEndsAtTheDeadline(t *testing.T) {
	OnThread(func() {
		family := traced(t, "sh", "-c", "trap : USR1; while :; do kill -USR1 $$; done")
		defer family.End()
		linger := NewLinger(time.Now().Add(20*time.Millisecond), time.Minute)
		for e, more := linger.next(family); more; e, more = linger.next(family) {
			e.Task.Continue(e.Signal())
		}
		if !linger.Overdue {
			t.Error("a task with endless events is not overdue")
		}
	})
}

func TestLingerCountsPatienceBetweenLooks(t *testing.T) {
	OnThread(func() {
		family := traced(t, "true")
		defer family.End()
		family.Root.AwaitStop()
		linger := NewLinger(time.Now().Add(time.Minute), Brisk)
		for look, want := range []bool{true, false} {
			time.Sleep(2 * Brisk)
			if got := linger.On(family.ids()); got != want {
				t.Errorf("look %d: the run goes on: %v", look, got)
			}
		}
	})
}
