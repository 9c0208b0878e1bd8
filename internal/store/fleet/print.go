package fleet

import (
	"fmt"
	"io"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/safetext"
)

// State says whether a member runs.
func (m Member) State() string {
	if m.Running {
		return "running"
	}
	return "stopped"
}

// SignalName names the signal that the bug raises, if it raises one.
func (b Bug) SignalName() string { return unix.SignalName(syscall.Signal(b.Signal)) }

// Print writes the view for a terminal.
func (v *View) Print(w io.Writer) error {
	text := safetext.Terminal
	fmt.Fprintf(w, "fleet %s, read %s: %d of %d running, %s runs/s, %s runs, bugs: %d\n", text(v.URL), humanize.Time(v.Read),
		v.Running, len(v.Members), humanize.Comma(int64(v.ExecsPerSec)), humanize.Comma(int64(v.Execs)), len(v.Bugs))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  member\tprogram\tstate\ttime\truns/s\tedges\tqueue\tbugs")
	for _, m := range v.Members {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%v\t%s\t%d\t%d\t%d\n", text(m.Name), text(m.Program), m.State(),
			time.Duration(m.RunSeconds)*time.Second, humanize.Comma(int64(m.ExecsPerSec)), m.Edges, m.Corpus, len(m.Bugs))
	}
	for _, bug := range v.Bugs {
		fmt.Fprintf(table, "  bug %s %s, found by %s\n", text(bug.ID), bug.SignalName(), text(bug.FoundBy))
	}
	return table.Flush()
}
