package fidelity

import (
	"fmt"
	"os"
	osexec "os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target/abi"
)

func TestSmallAFLMapIsNamed(t *testing.T) {
	t.Parallel()
	s := rewritten(t, command(testprog.C(t, "int main(void) { return 0; }", "-static")))
	needed := int(s.manifest.MapSize())
	for size, want := range map[int]string{abi.PageSize: fmt.Sprintf("AFL_MAP_SIZE=%d\n", needed), needed: ""} {
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, size, 0o600)
		check(t, err)
		cmd := osexec.Command(s.manifest.File(abi.Fast, 0))
		cmd.Env = append(os.Environ(), fmt.Sprint(abi.AFLMapEnv, "=", id))
		said, runErr := cmd.CombinedOutput()
		_, err = unix.SysvShmCtl(id, unix.IPC_RMID, nil)
		check(t, err)
		if runErr != nil || !strings.HasSuffix(string(said), want) || want == "" && len(said) > 0 {
			t.Errorf("with a map of %d bytes: %q, %v", size, said, runErr)
		}
	}
}

// Collectors and interpreters ask for the stack's bounds, to scan it or to stop a recursion in time.
func TestMainThreadHasTheOriginalsStack(t *testing.T) {
	t.Parallel()
	s := rewritten(t, command(testprog.C(t, `#define _GNU_SOURCE
		#include <pthread.h>
		#include <stdio.h>
		int main(void) {
			pthread_attr_t attr;
			char *low;
			size_t size;
			getchar();
			pthread_getattr_np(pthread_self(), &attr);
			pthread_attr_getstack(&attr, (void **)&low, &size);
			low[2 * 4096] = 1;
			return (size_t)((char *)&size - low) < size ? (size + (1 << 17)) >> 18 & 127 : 255;
		}`, "-pthread")))
	want := s.run(t, "")
	if got := s.run(t, s.manifest.File(abi.Fast, 0)); got.Status != want.Status || got.ExitCode != want.ExitCode {
		t.Errorf("by itself: %+v, want %+v", got.Result, want.Result)
	}
	for _, name := range []string{executors.Snapshot, executors.Fork} {
		e := testrun.Start(t, name, s.config)
		for range 3 {
			if got := e.One([]byte{'a'}); got.Status != want.Status || got.ExitCode != want.ExitCode {
				t.Errorf("%s: status %d, exit code %d; want %+v", name, got.Status, got.ExitCode, want.Result)
			}
		}
		check(t, e.Close())
	}
}
