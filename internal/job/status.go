package job

import (
	"context"
	"os"

	"spotfuzz/internal/output/console"
	"spotfuzz/internal/output/ui"
	"spotfuzz/internal/store/workspace"
)

// Status shows the campaigns in a workspace, and the fleet that they sync with.
func Status(ctx context.Context, dir, syncURL string, asJSON bool) error {
	w, err := workspace.OpenOrNew(dir)
	if err != nil {
		return err
	}
	summaries, err := w.Summaries()
	if err != nil && syncURL == "" { // a fleet can be watched from anywhere
		return err
	}
	view, err := fleetView(ctx, syncURL, w)
	if err != nil {
		return err
	}
	if asJSON {
		return console.PrintJSON(map[string]any{"instances": append([]workspace.Summary{}, summaries...), "fleet": view})
	}
	if len(summaries) > 0 {
		err = ui.WriteSummaries(os.Stdout, summaries)
	}
	if err == nil && view != nil {
		err = view.Print(os.Stdout)
	}
	return err
}
