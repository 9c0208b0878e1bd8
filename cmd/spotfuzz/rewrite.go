package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/rewrite"
)

func init() { commands = append(commands, newRewriteCommand) }

func newRewriteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rewrite [flags] PROGRAM",
		Short: "Add coverage probes to a program and its libraries",
		Long: `Rewrite copies a program's code into a new file, with probes that record the
edges it takes. The original is only read. The result lies in the workspace's
target folder and runs by itself.`,
		Example: `  spotfuzz rewrite ./parser && spotfuzz fuzz
  spotfuzz rewrite --lib libz.so.1 --skip check_license ./parser`,
		Args: cobra.ExactArgs(1),
	}
	dir := workspaceFlag(cmd)
	var choices workspace.Rewrite
	flags := cmd.Flags()
	flags.StringArrayVar(&choices.Libs, "lib", nil, "also rewrite this library, by `name` or path (repeatable)")
	flags.BoolVar(&choices.NoLibs, "no-libs", false, "rewrite no library that --lib does not name")
	flags.StringArrayVar(&choices.Skip, "skip", nil, "leave a `function` alone: [MODULE+]NAME, 0xADDR or 0xADDR-0xADDR (repeatable)")
	flags.StringArrayVar(&choices.Only, "only", nil, "leave all but this `function` alone, named as for --skip (repeatable)")
	asJSON := flags.Bool("json", false, "print the summary as JSON")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		w, err := workspace.OpenOrNew(*dir)
		if err != nil {
			return err
		}
		if err := w.SetProgram(args[0]); err != nil {
			return err
		}
		w.Rewrite, w.Fallback, w.FallbackReason = choices, "", ""
		summary, err := rewriteTarget(w, false)
		if err != nil {
			return err
		}
		if err := w.Save(); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(summary)
		}
		return printRewriteSummary(summary)
	}
	return cmd
}

// rewriteTarget rewrites the workspace's program and its libraries.
func rewriteTarget(w *workspace.Workspace, tablesOnly bool) (*rewrite.Summary, error) {
	if err := w.CheckTargetUnused(); err != nil {
		return nil, err
	}
	paths, err := libs.Find(w.Program, libs.Options{Extra: w.Rewrite.Libs, NoDefault: w.Rewrite.NoLibs, Inputs: [][]byte{nil}, Note: notef})
	if err != nil {
		return nil, err
	}
	progress, finish := delayedProgressBar("rewriting")
	defer finish()
	return rewrite.Program(w.Program.Path, rewrite.Options{
		Dir: w.TargetDir(), Libs: paths, LibraryPath: libraryPath(w), Skip: w.Rewrite.Skip, Only: w.Rewrite.Only, TablesOnly: tablesOnly, Progress: progress,
	})
}

func libraryPath(w *workspace.Workspace) string {
	for _, setting := range w.Program.Env {
		if path, ok := strings.CutPrefix(setting, "LD_LIBRARY_PATH="); ok {
			return path
		}
	}
	return os.Getenv("LD_LIBRARY_PATH")
}

func printRewriteSummary(s *rewrite.Summary) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "module\tfunctions\tblocks\tedges\tprobes\tinstrumented")
	for _, m := range s.Modules {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%.1f%%\n", safetext.Terminal(m.Name), m.Functions, m.Blocks, m.Edges, m.Probes, 100*m.Instrumented)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, m := range s.Modules {
		for _, k := range m.Kept {
			amount := fmt.Sprintf("%d bytes", k.Bytes)
			if k.Functions > 0 {
				amount += fmt.Sprintf(" in %d function(s)", k.Functions)
			}
			fmt.Printf("%s: %s not instrumented: %s\n", safetext.Terminal(m.Name), amount, k.Reason)
		}
	}
	fmt.Printf("wrote %s in %.2f s\n", safetext.Terminal(s.Program), s.Seconds)
	return nil
}
