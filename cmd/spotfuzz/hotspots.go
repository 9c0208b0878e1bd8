package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func hotspotsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hotspots",
		Short: "List the hottest edges, and each seed's ratios",
		Long: `List the edges in which the queue's seeds spend their time, and where shortcuts
save it. For each seed, give the share of its edges that it takes unusually often (pe)
or that are slow (pt), and the multiplier that the spot schedule puts on its energy.`,
		Example: `  spotfuzz hotspots --top 20
  spotfuzz hotspots --pprof hot.pb.gz && go tool pprof -top hot.pb.gz`,
		Args: cobra.NoArgs,
	}
	dir := workspaceFlag(cmd)
	var h job.Hotspots
	campaignFlag(cmd, &h.Name)
	cmd.Flags().Uint16Var(&h.Top, "top", 10, "list `N` edges in each table")
	cmd.Flags().BoolVar(&h.JSON, "json", false, "print JSON, with every edge")
	cmd.Flags().StringVar(&h.PprofPath, "pprof", "", "also write a pprof profile to this `file`")
	cmd.RunE = func(*cobra.Command, []string) error { return h.Run(request(*dir, nil, nil)) }
	return cmd
}
