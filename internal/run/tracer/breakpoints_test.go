package tracer

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/dev/testprog"
)

// Parent and child each call every function 100 times, under a stream of signals. The
// first instruction of load faults once in each, and that of own_trap is an int3.
const called = `
#define _GNU_SOURCE
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
int tick(int), load(int *), own_trap(void), raw_call(void);
__asm__(".globl tick, load, own_trap, raw_call\n"
        "tick: lea 1(%rdi), %eax; ret\n load: mov (%rdi), %eax; ret\n own_trap: int3; ret\n"
        "raw_call: mov $39, %eax\n .globl at_syscall\n at_syscall: syscall; ret");
static int one = 1;
static volatile int traps;
static void on_signal(int signal, siginfo_t *info, void *context) {
	if (signal == SIGSEGV) ((ucontext_t *)context)->uc_mcontext.gregs[REG_RDI] = (greg_t)&one;
	if (signal == SIGTRAP) traps++;
}
int main(void) {
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
	sigaction(SIGSEGV, &action, 0), sigaction(SIGTRAP, &action, 0), sigaction(SIGALRM, &action, 0);
	int child = fork(), sum = 0, status = 0;
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
	for (int i = 0; i < 100; i++) sum = tick(sum) + load(i ? &one : 0) + (raw_call() == getpid()), own_trap();
	sigset_t blocked;
	sigprocmask(SIG_BLOCK, 0, &blocked);
	if (child) wait(&status);
	return status || sum != 300 || traps != 100 || sigismember(&blocked, SIGALRM);
}`

func TestBreakpointsCountCallsAndChangeNothing(t *testing.T) {
	program := testprog.C(t, called, "-no-pie")
	image, err := elfimage.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	var addrs []uint64
	names := []string{"tick", "load", "own_trap", "at_syscall"}
	for _, name := range names {
		symbols := image.Symbols()
		addrs = append(addrs, symbols[slices.IndexFunc(symbols, func(s elfimage.Symbol) bool { return s.Name == name })].Addr)
	}
	for _, c := range []struct {
		name         string
		armed, stays bool
		want         []int
	}{
		{"lifted at the first hit", true, false, []int{2, 2, 0, 2}},
		{"passed", true, true, []int{200, 202, 0, 2}},
		{"taken out again", false, false, []int{0, 0, 0, 0}},
	} {
		OnThread(func() {
			family, points, passing, hits := stopped(t, program), Breakpoints{}, Passages{}, make([]int, len(addrs))
			defer family.End()
			family.Root.Follow(0)
			points.Set(family.Root, addrs[0])
			if err := points.Patch(family.Root, addrs).Write(family.Root, c.armed); err != nil {
				t.Error(err)
			}
			if code := points.Code(family.Root, addrs[0], 8); !slices.Equal(code, image.Slice(addrs[0], 8)) {
				t.Errorf("%s: the code reads as % x", c.name, code)
			}
			family.Root.Continue(0)
			for e := range family.Events {
				signal, r := e.Signal(), e.Task.Registers()
				switch {
				case signal == 0 || passing.Finish(e.Task, signal):
					signal = 0
				case signal == unix.SIGTRAP && points.Hit(e.Task, &r):
					signal = 0
					if hits[slices.Index(addrs, r.Rip)]++; c.stays {
						passing.Begin(points, e.Task)
					} else {
						points.Lift(e.Task, r.Rip)
					}
				}
				e.Task.Continue(signal)
			}
			if !slices.Equal(hits, c.want) || !family.Ended || family.Status != 0 {
				t.Errorf("%s: %v were hit %v times, not %v; status %#x", c.name, names, hits, c.want, family.Status)
			}
		})
	}
}
