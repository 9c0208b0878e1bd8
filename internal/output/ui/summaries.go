package ui

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/store/workspace"
)

// WriteSummaries prints a table with a column for each fact and a row for each campaign.
func WriteSummaries(out io.Writer, summaries []workspace.Summary) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = safetext.Terminal(cells[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush has the error
	}
	row("campaign", "state", "executor", "time", "runs", "runs/s", "edges", "queue", "last find", "bugs", "crashes", "hangs")
	for _, s := range summaries {
		state, executor, bugs := "stopped", "AFL++", "-"
		if s.Running {
			state = "running"
		}
		if s.Executor != "" {
			executor, bugs = s.Executor, Count(s.Bugs)
		}
		row(s.Name, state, executor, Span(time.Duration(s.RunTime)*time.Second), Count(s.Execs), Count(s.ExecsPerSec),
			Count(s.Edges), Count(s.Queue), Ago(time.Now(), s.LastFind), bugs, Count(s.Crashes), Count(s.Hangs))
	}
	for _, s := range summaries {
		if s.ExecutorNote != "" {
			row(s.Name + ": " + s.ExecutorNote)
		}
		if s.Ignored > 0 {
			row(fmt.Sprintf("%s: ignored bugs: %d", s.Name, s.Ignored))
		}
		if s.Unconfirmed > 0 {
			row(fmt.Sprintf("%s: crashes that did not repeat on the original program: %d", s.Name, s.Unconfirmed))
		}
	}
	return table.Flush()
}
