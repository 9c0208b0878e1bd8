package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/triage"
)

func init() { commands = append(commands, replayCommand) }

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay INPUT [-- PROGRAM ARGS...]",
		Short: "Run one input on the original program, and show its output",
		Long: `Replay runs one input on the original program and shows its output. Then it says
on stderr how the program ended, with the stack and registers of a crash.`,
		Example: `  spotfuzz replay spotfuzz-out/default/crashes/id:000000*
  spotfuzz replay --heap-check sample.bin -- ./parser @@`,
		Args: beforeDash(cobra.ExactArgs(1)),
	}
	dir := workspaceFlag(cmd)
	conditions := addConditions(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, command := splitAtDash(cmd, args)
		w, err := openOriginal(*dir, command, conditions)
		if err != nil {
			return err
		}
		input, err := os.ReadFile(own[0])
		if err != nil {
			return err
		}
		return replay(w.Config(), input)
	}
	return cmd
}

// openOriginal opens a workspace to run its program as it is, under conditions
// that last for this command alone.
func openOriginal(dir string, command []string, c *conditions) (*workspace.Workspace, error) {
	if w, err := borrowWorkspace(dir, command); err == nil && !w.ArgsKnown { // it has only been rewritten
		if err := prepareTarget(w); err != nil {
			return nil, err
		}
	}
	w, err := c.open(borrowWorkspace, dir, command)
	if err == nil && (c.given.Function != "" || c.given.Exit != "") { // the rewriter's tables say where they are
		err = prepareTarget(w)
	}
	return w, err
}

func replay(config exec.Config, input []byte) error {
	examiner, err := triage.New(config)
	if err != nil {
		return err
	}
	defer examiner.Close()
	found, err := examiner.Replay(input, shown(os.Stdout), shown(os.Stderr))
	switch {
	case err != nil:
		return err
	case found.Crash != nil:
		fmt.Fprint(os.Stderr, "spotfuzz: the program crashed\n", found.Crash.Text())
	case found.Status == exec.TimedOut:
		notef("the program was stopped after %v; -t allows it more", config.Timeout)
	default:
		notef("the program exited with status %d", found.ExitCode)
	}
	if found.Crash != nil || found.ExitCode != 0 { // the sandbox may be why
		_, err = survey(config, input)
	}
	return err
}

// shown passes a program's output on whole, except that a terminal gets only text.
func shown(file *os.File) io.Writer {
	if !term.IsTerminal(int(file.Fd())) {
		return file
	}
	return textWriter{file}
}

type textWriter struct{ io.Writer }

func (w textWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, safetext.Lines(string(p)))
	return len(p), err
}
