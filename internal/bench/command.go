package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/acarl005/stripansi"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/base/secrets"
)

// stopGrace is how long a fuzzer has to clean up once told to stop.
const stopGrace = 10 * time.Second

// command is a tool to run.
type command struct {
	args []string
	env  []string // added to our plain variables
	dir  string
	// contains is set for a spotfuzz, which keeps secrets from the program by itself.
	contains bool
}

// String returns the command as a shell takes it.
func (c command) String() string { return safetext.Shell(slices.Concat(c.env, c.args)...) }

// run appends all that the command prints to the file log. The command runs on
// the cores of the calling thread, and stops if that thread ends.
func (c command) run(ctx context.Context, log string) error {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	fmt.Fprintln(file, "$", c)
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Env = c.dir, append(secrets.Environment("AFL_*", "SPOTFUZZ_*", "TMPDIR"), c.env...)
	cmd.Stdout, cmd.Stderr = file, file
	// In a group of its own, Ctrl-C cannot end a trial early and pass it for finished.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if c.contains {
		err = cmd.Run()
	} else {
		err = secrets.Without(cmd.Run, c.dir, cmd.Path)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s failed (%w): %s (all of it is in %s)", filepath.Base(c.args[0]), err, lastWords(log), log)
	}
	return nil
}

// lastWords returns the end of a log, where a tool says why it gave up.
func lastWords(log string) string {
	data, _ := os.ReadFile(log) // the error being reported matters more
	for _, line := range slices.Backward(strings.Split(stripansi.Strip(string(data)), "\n")) {
		// AFL++ ends with a place in its source.
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, "ocation : ") {
			return line
		}
	}
	return ""
}
