package launch

import (
	"io"
	"os"
	"syscall"
	"testing"

	"spotfuzz/exec"
)

// TestFilesCountByTheSpaceTheyTake has the program wait after it has written, and holds it to a small limit.
func TestFilesCountByTheSpaceTheyTake(t *testing.T) {
	for script, isEnded := range map[string]bool{
		`truncate -s 1T $TMPDIR/sparse`:                                   false,
		`exec 5</bin/bash`:                                                false,
		`head -c 2M /dev/zero > $TMPDIR/closed`:                           true,
		`exec 5> $TMPDIR/gone; rm $TMPDIR/gone; head -c 2M /dev/zero >&5`: true,
	} {
		ready, output, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		p, err := shell(t, exec.Program{}, script+" && echo && exec sleep 100").Start(Options{Files: map[int]*os.File{1: output}})
		if err != nil {
			t.Fatal(err)
		}
		output.Close()
		if _, err := io.ReadFull(ready, make([]byte, 1)); err != nil {
			t.Errorf("%s: %v", script, err)
		}
		ready.Close()
		p.enforceSpace([]int{p.Pid}, 1<<20)
		_ = syscall.Kill(p.Pid, syscall.SIGTERM) // it may be gone already
		if signal := p.Wait().Signal(); (signal == syscall.SIGKILL) != isEnded {
			t.Errorf("%s: %v", script, signal)
		}
	}
}
