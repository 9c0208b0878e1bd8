package executors_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target/input"
)

func crash(signal syscall.Signal) exec.Result {
	return exec.Result{Status: exec.Crashed, Signal: signal}
}

func exit(code int) exec.Result { return exec.Result{ExitCode: code} }

var endings = []struct {
	input string
	want  exec.Result
	forks bool // the snapshot worker cannot finish it
}{
	{"", exit(0), false},
	{"x long", exit(6), false},
	{"x", exit(1), false},
	{"s", crash(syscall.SIGSEGV), false},
	{"abort", crash(syscall.SIGABRT), false},
	{"overflow the stack", crash(syscall.SIGSEGV), false},
	{"use after free", crash(syscall.SIGSEGV), false},
	{"beyond the heap", crash(syscall.SIGSEGV), false},
	{"much memory", exit(7), false},
	{"divide, with an early handler that exits", crash(syscall.SIGFPE), false},
	{"late handler that exits", crash(syscall.SIGSEGV), false},
	{"jump out of a handler", crash(syscall.SIGSEGV), false},
	{"repair in a handler", exit(6), false},
	{"efault", exit(9), false},
	{"thread", exit(12), false},
	{"fork", exit(13), false},
	{"process left behind", exit(14), false},
	{"kill the server", exit(128 + int(syscall.SIGKILL)), false},
	{"id from start-up, signalled", exit(128 + int(syscall.SIGUSR1)), false},
	{"Id from start-up, signalled by a thread", exit(128 + int(syscall.SIGUSR2)), false},
	{"gone input", exit(11), false},
	{"command in a shell", exit(15), false},
	{"GS base, which is real", exit(17), true},
	{"wild writes", crash(syscall.SIGSEGV), true},
	{"Wild writes to shared memory", exit(10), true},
}

func TestEndings(t *testing.T) {
	for name, cfg := range map[string]exec.Config{
		"stdin":  rewritten(t, build(t, "endings.c", "-O1")),
		"file":   rewritten(t, build(t, "endings.c", "-O2", "-no-pie"), "@@"),
		"static": rewritten(t, build(t, "endings.c", "-O2", "-static"), "@@"),
		"musl":   rewritten(t, testprog.BuildWith(t, "musl-gcc", "testdata/endings.c", "-O2"), "@@"),
	} {
		for _, executor := range simulated {
			t.Run(name+"/"+executor, func(t *testing.T) {
				e := testrun.Start(t, executor, cfg)
				for _, ending := range endings {
					before := e.Info().Fallbacks
					expect(t, e, ending.input, ending.want)
					expect(t, e, "x", exit(1))
					if info := e.Info(); !ending.forks && info.Fallbacks != before || info.Name != executor {
						t.Errorf("%q: %+v", ending.input, info)
					}
				}
				e.Timeout = 50 * time.Millisecond
				expect(t, e, "hang", exec.Result{Status: exec.TimedOut})
				e.Timeout = 10 * time.Second
				expect(t, e, "x", exit(1))
			})
		}
	}
}

func TestLimits(t *testing.T) {
	cfg := rewritten(t, build(t, "endings.c"))
	cfg.Program.MemoryMB, cfg.Program.CrashExitCode = 100, 3
	for _, name := range simulated {
		e := testrun.Start(t, name, cfg)
		expect(t, e, "much memory", exit(8))
		expect(t, e, "xxx", exec.Result{Status: exec.Crashed, ExitCode: 3})
		expect(t, e, strings.Repeat("x", input.UsualSize), exit(63))
		if info := e.Info(); info.Fallbacks != 0 {
			t.Errorf("%s: %+v", name, info)
		}
		if _, err := e.Run(exec.Trace(input.Form{}.Of(make([]byte, input.MaxSize+1)))); err == nil {
			t.Errorf("%s ran an input over the limit", name)
		}
	}
}

func TestGoProgram(t *testing.T) {
	cfg := rewritten(t, build(t, "recovers.go"))
	for _, name := range simulated {
		e := testrun.Start(t, name, cfg)
		expect(t, e, "", exit(0))
		expect(t, e, "n", exit(5))
		expect(t, e, "p", crash(syscall.SIGABRT))
	}
}

func TestThreadsBeforeTheEntryPoint(t *testing.T) {
	library := testprog.C(t, `#include <pthread.h>
		#include <unistd.h>
		static int ends[2];
		static void *answer(void *) { for (;;) write(ends[1], "*", 1); }
		__attribute__((constructor)) static void begin(void) { pthread_t t; pipe(ends); pthread_create(&t, 0, answer, 0); }
		int ask(void) { char c; for (int i = 0; i < 100000; i++) read(ends[0], &c, 1); return c; }`, "-shared", "-fPIC", "-w")
	cfg := rewritten(t, testprog.C(t, `int ask(void), getchar(void); int main(void) { return ask() + getchar() - 'a'; }`, "-Wl,--no-as-needed", library))
	for _, name := range simulated {
		e := testrun.Start(t, name, cfg)
		expect(t, e, "b", exit('*'+1))
		expect(t, e, "c", exit('*'+2))
		if info := e.Info(); info.Fallbacks != 0 || info.Note != "" {
			t.Errorf("%+v", info)
		}
	}
}

func TestProgramThatIgnoresItsInput(t *testing.T) {
	cfg := rewritten(t, testprog.C(t, `int main(void) { return 4; }`))
	for _, name := range simulated {
		if got := testrun.Start(t, name, cfg).Trace(nil); got.ExitCode != 4 || len(got.Hits) == 0 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestPlaces(t *testing.T) {
	base := rewritten(t, build(t, "places.c", "-O1"))
	for _, name := range simulated {
		cfg := base
		cfg.Exit = "idle"
		for _, cfg.Entry = range []string{"", "places+serve"} {
			e := testrun.Start(t, name, cfg)
			expect(t, e, "fine", exit(0))
			expect(t, e, "!", crash(syscall.SIGABRT))
		}

		cfg = base
		cfg.Function, cfg.DataArg, cfg.SizeArg = "parse", 3, 2
		e := testrun.Start(t, name, cfg)
		expect(t, e, "fine", exit(0))
		expect(t, e, "!", crash(syscall.SIGABRT))
		expect(t, e, "> reads one byte too far", crash(syscall.SIGSEGV))
		if info := e.Info(); info.Fallbacks != 0 {
			t.Errorf("%s: %+v", name, info)
		}

		for cfg.Function = range map[string]bool{"0x1": true, "absent": true, "libabsent.so+0x1000": true} {
			if _, err := executors.Start(name, cfg); err == nil || !strings.Contains(err.Error(), "--function "+cfg.Function+": ") {
				t.Errorf("%s: %s: %v", name, cfg.Function, err)
			}
		}
	}
}
