package launch

import (
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

func TestDefaultMemoryLimit(t *testing.T) {
	set := func(limit int64) {
		limited.Lock()
		defer limited.Unlock()
		limited.limit, limited.lastKill = limit, time.Time{}
	}
	set(64 << 20)
	defer set(generousMemory)
	program := testprog.Source(t, "uses.c", `#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
	char *pages = mmap(0, 1l << 40, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0), how = *argv[1];
	if (how == 'c' && fork()) wait(0), abort();
	if (how == 'c') setsid();
	memset(pages, 1, (how == 's' ? 40 : 128) << 20);
	if (how == 's') fork(), fork();
	if (how == 's' || how == 'n') return usleep(300000);
	for (;;) pause();
}`)
	testprog.Run(t, testprog.Tool(t, "gcc"), "-o", program+".out", program)
	for how, killed := range map[string]bool{"itself": true, "child that leaves": true, "shared by forks": false, "no limit": false} {
		l := shell(t, exec.Program{NoMemoryLimit: how == "no limit"}, `exec "$@"`, program+".out", how)
		p, err := l.Start(Options{Private: true})
		if err != nil {
			t.Fatal(err)
		}
		timer := time.AfterFunc(time.Minute, p.Kill)
		got := Judge(l.program, p.Wait(), false)
		if want := map[bool]exec.Status{true: exec.TimedOut, false: exec.Exited}[killed]; !timer.Stop() || got.Status != want || got.ExitCode != 0 {
			t.Errorf("%s: %+v", how, got)
		}
	}
}
