package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func harnessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "harness",
		Short: "Print a library's best calls as a libFuzzer harness",
		Long: `Print the best lists of calls that fuzzing a library has found, as a libFuzzer harness
that needs no header. Its first lines say how to build it. It is C++ if the library is.`,
		Example: `  spotfuzz harness >harness.c && clang -fsanitize=fuzzer,address harness.c ./libfoo.so`,
		Args:    cobra.NoArgs,
	}
	dir := workspaceFlag(cmd)
	var h job.Harness
	campaignFlag(cmd, &h.Name)
	cmd.Flags().Uint16Var(&h.Top, "top", 3, "run up to `N` lists on each input")
	cmd.RunE = func(*cobra.Command, []string) error { return h.Run(request(*dir, nil, nil)) }
	return cmd
}
