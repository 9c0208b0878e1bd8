package main

import (
	"bytes"
	"math"
	"os"

	"github.com/spf13/cobra"

	"spotfuzz/internal/output/heat"
)

func init() { commands = append(commands, newHotspotsCommand) }

func newHotspotsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hotspots",
		Short: "List the hottest edges, and each seed's ratios",
		Long: `List the edges in which the queue's seeds spend their time. For each seed, give the
share of its edges that it takes unusually often (pe) or that are slow (pt), and
the multiplier that the spot schedule puts on its energy.`,
		Example: `  spotfuzz hotspots --top 20
  spotfuzz hotspots --pprof hot.pb.gz && go tool pprof -top hot.pb.gz`,
		Args: cobra.NoArgs,
	}
	dir := workspaceFlag(cmd)
	name := cmd.Flags().StringP("name", "S", "", "the campaign's `name`, if the workspace has several")
	top := cmd.Flags().Uint16("top", 10, "list `N` edges in each table")
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with every edge")
	pprofPath := cmd.Flags().String("pprof", "", "also write a pprof profile to this `file`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		w, err := openTarget(*dir, nil)
		if err != nil {
			return err
		}
		in, err := w.Choose(*name)
		if err != nil {
			return err
		}
		history, err := loadHistory(w, in, math.MaxInt)
		if err != nil {
			return err
		}
		report := heat.New(history, edgeNames(w))
		if *pprofPath != "" {
			var profile bytes.Buffer
			if err := report.WritePprof(&profile); err != nil {
				return err
			}
			if err := os.WriteFile(*pprofPath, profile.Bytes(), 0o644); err != nil {
				return err
			}
		}
		if *asJSON {
			return printJSON(report)
		}
		return report.WriteText(cmd.OutOrStdout(), int(*top))
	}
	return cmd
}
