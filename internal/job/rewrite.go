package job

import (
	"fmt"
	"os"
	"text/tabwriter"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/rewrite"
)

// Rewrite makes the program that r names the workspace's, rewrites it, and prints what became of each module.
func Rewrite(r prepare.Request, choices workspace.Rewrite, sysroot string, asJSON bool) error {
	t, err := r.ForRewrite(sysroot)
	if err != nil {
		return err
	}
	summary, err := t.Builds.RewriteAs(choices)
	if err != nil {
		return err
	}
	if asJSON {
		return console.PrintJSON(summary)
	}
	return printRewrite(summary)
}

func printRewrite(s *rewrite.Summary) error {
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
