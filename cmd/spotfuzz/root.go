package main

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"spotfuzz/internal/base/limits"
	"spotfuzz/internal/base/release"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/launch"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
	exitCrash  = 3
)

// commands makes the subcommands.
func commands() []*cobra.Command {
	return []*cobra.Command{
		rewriteCommand(), fuzzCommand(), statusCommand(), triageCommand(), replayCommand(), tminCommand(), cminCommand(),
		showmapCommand(), hotspotsCommand(), blockersCommand(), harnessCommand(), reportCommand(), benchCommand(),
	}
}

// user is the person at the terminal.
var user = prepare.User{Note: console.Notef, Progress: console.Progress}

func run(args []string) int {
	safetext.Names(args...)
	if warning := limits.Warning(); warning != "" {
		console.Notef("warning: %s", warning)
	}
	launch.Warn = func(gaps string) { console.Notef("warning: %s", gaps) }
	root := &cobra.Command{
		Use:     "spotfuzz",
		Short:   "Fuzz x86-64 Linux programs without their source",
		Version: release.Version(),
		Example: `  spotfuzz rewrite ./parser && spotfuzz fuzz
  spotfuzz fuzz -i seeds -- readelf -a @@
  spotfuzz triage`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	root.AddCommand(commands()...)
	refuseUnknownTopics(root)
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return exitDone
	}
	if errors.Is(err, finds.ErrCrashFound) {
		return exitCrash
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = fmt.Errorf("%w; all that was saved is intact, so make room and run the command again", err)
	}
	if !parsed || usage.Is(err) {
		console.Notef("%v", err)
		return exitUsage
	}
	console.Notef("%v", limits.Explain(err))
	return exitFailed
}

// refuseUnknownTopics makes a wrong word after help or completion a mistake. Cobra would exit with 0.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}
