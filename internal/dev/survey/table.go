package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"spotfuzz/internal/base/safetext"
)

// tabulate writes a row for each program under each spotfuzz. A later spotfuzz's
// row says how many times as fast the first was.
func tabulate(w io.Writer, results [][]result, against string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "program\texecutor\tforked\tstability\truns/s\tratio\tedges\tcalibration\tnote")
	base := slices.IndexFunc(results, func(row []result) bool { return row[0].name == against })
	var present, well int
	for _, row := range results {
		for i, r := range row {
			name, ratio := r.name, ""
			switch {
			case i > 0:
				name, ratio = fmt.Sprint("  spotfuzz ", i+1), fmt.Sprintf("%.1fx", row[0].speed()/r.speed())
			case base >= 0:
				ratio = fmt.Sprintf("%.0f%%", 100*r.speed()/results[base][0].speed())
			}
			fmt.Fprintf(table, "%s\t%s\n", safetext.Terminal(name), r.cells(ratio))
		}
		if !row[0].missing {
			present++
		}
		if row[0].runsWell() {
			well++
		}
	}
	fmt.Fprintf(table, "\n%d of %d programs have under %d%% of their runs forked, and at least %d%% stability.\n", well, present, maxForked, minStability)
	return table.Flush()
}

func (r result) cells(ratio string) string {
	const empty = "-\t\t\t\t\t\t\t"
	switch {
	case r.missing:
		return empty + "not installed"
	case r.failure != "":
		return empty + safetext.Terminal(r.failure)
	}
	s := r.stats
	return fmt.Sprintf("%s\t%.1f%%\t%s\t%.0f\t%s\t%s\t%s\t%s",
		s["executor"], r.forked(), s["stability"], r.speed(), ratio, s["edges_found"], s["calibrate_share"], safetext.Terminal(s["executor_note"]))
}
