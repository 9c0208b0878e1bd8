package main

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"spotfuzz/exec"
	"spotfuzz/internal/output/drcov"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
)

func init() { commands = append(commands, newShowmapCommand) }

func newShowmapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "showmap [flags] INPUT [-- PROGRAM ARGS...]",
		Short: "Print the edges that an input takes",
		Long: `Print an "edge:count" line, with the exact count, for each edge that INPUT takes.
For a folder of inputs, or a workspace, the counts are summed. Under ptrace a count
stops at 128, and under afl-qemu-trace it has 8 bits.`,
		Example: `  spotfuzz showmap sample.elf -- readelf -a @@
  spotfuzz showmap --drcov queue.drcov spotfuzz-out    # for Ghidra and IDA`,
		Args: beforeDash(cobra.ExactArgs(1)),
	}
	dir := workspaceFlag(cmd)
	drcovPath := cmd.Flags().String("drcov", "", "write the blocks reached to this `file`, in drcov format, and print no edges")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, command := splitAtDash(cmd, args)
		inputs := own
		if info, err := os.Stat(own[0]); err != nil {
			return fmt.Errorf("cannot read the input: %w", err)
		} else if info.IsDir() {
			if inputs, err = corpus.ListSeeds(own[0]); err != nil {
				return err
			}
		}
		w, err := openTarget(*dir, command)
		if err != nil {
			return err
		}
		counts := map[uint32]uint64{}
		err = profileFiles(w, inputs, func(i int, edges []exec.EdgeTime, result exec.Result) {
			for _, e := range edges {
				counts[e.Edge] += e.Count
			}
			switch result.Status {
			case exec.Crashed:
				notef("%s crashes the program", inputs[i])
			case exec.TimedOut:
				notef("%s timed out, so its counts are cut short", inputs[i])
			}
		})
		if err != nil {
			return err
		}
		edges := slices.Sorted(maps.Keys(counts))
		if *drcovPath != "" {
			return writeDrcov(w, edges, *drcovPath)
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		for _, edge := range edges {
			_, _ = fmt.Fprintf(out, "%06d:%d\n", edge, counts[edge]) // Flush has the error
		}
		return out.Flush()
	}
	return cmd
}

func writeDrcov(w *workspace.Workspace, edges []uint32, path string) error {
	if executorName(w) == executors.Qemu {
		return errors.New("edges under QEMU have no addresses, so there is no drcov for them")
	}
	manifest, err := target.Open(w.TargetDir())
	if err != nil {
		return err
	}
	log, err := drcov.Encode(manifest, edges)
	if err != nil {
		return err
	}
	return os.WriteFile(path, log, 0o644)
}
