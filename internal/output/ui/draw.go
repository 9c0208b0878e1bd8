package ui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/campaign/stats"
)

// The terminal's own palette suits light and dark backgrounds alike.
var (
	bold    = lipgloss.NewStyle().Bold(true)
	dim     = lipgloss.NewStyle().Faint(true)
	heading = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
	good    = lipgloss.NewStyle().Foreground(lipgloss.Green)
	warning = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	alarm   = lipgloss.NewStyle().Foreground(lipgloss.Red).Bold(true)
)

const (
	maxWidth   = 120
	twoColumns = 76 // the narrowest screen with panels side by side
	gutter     = 2
)

// panel is a title over some lines.
type panel struct {
	title string
	lines []string
}

// draw lays out a status in at most width × height cells.
func draw(s stats.Status, notes []string, width, height int) string {
	width = min(width, maxWidth)
	column := width
	if width >= twoColumns {
		column = (width - gutter) / 2
	}
	title := fmt.Sprintf(" · %s · %s · -p %s · ", safetext.Terminal(s.Instance), safetext.Terminal(s.Executor), s.Schedule)
	if s.Workers > 1 {
		title += fmt.Sprintf("%d cores · ", s.Workers)
	}
	title += "q quits"
	name := ansi.Truncate(safetext.Terminal(s.Target), max(width-ansi.StringWidth(title)-len("spotfuzz "), 12), "…")
	lines := []string{bold.Render("spotfuzz "+name) + dim.Render(title)}

	panels := []panel{timing(s), findings(s), coverage(s, column), queue(s), stages(s), hotSpots(s, column)}
	for pair := range slices.Chunk(panels, 2) {
		left, right := pair[0].render(column), pair[1].render(column)
		if column < width {
			left = strings.Split(lipgloss.JoinHorizontal(lipgloss.Top,
				strings.Join(left, "\n"), strings.Repeat(" ", gutter), strings.Join(right, "\n")), "\n")
			right = nil
		}
		lines = slices.Concat(lines, left, right)
	}

	// What is wrong matters more than the last panels, but gets no more than a third of a small screen.
	messages := advice(s, notes, width)
	messages = messages[:min(len(messages), max(height-len(lines), height/3))]
	lines = append(lines[:min(len(lines), height-len(messages))], messages...)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width, "…")
	}
	return strings.Join(lines, "\n")
}

func (p panel) render(width int) []string {
	rule := strings.Repeat("─", max(width-len(p.title)-3, 0))
	lines := []string{dim.Render("─ ") + heading.Render(p.title) + dim.Render(" "+rule)}
	for _, line := range p.lines {
		lines = append(lines, ansi.Truncate(line, width, "…"))
	}
	return lines
}

func field(label, format string, args ...any) string {
	return dim.Render(fmt.Sprintf(" %-11s", label)) + fmt.Sprintf(format, args...)
}

func when(condition bool, style lipgloss.Style, text string) string {
	if condition {
		return style.Render(text)
	}
	return text
}

func timing(s stats.Status) panel {
	return panel{"timing", []string{
		field("run time", "%s", Span(s.Elapsed)),
		field("speed", "%s", bold.Render(Count(s.Rate)+"/s")),
		field("runs", "%s", Count(s.Execs)),
		field("time-out", "%d ms, hit %s times", s.Timeout.Milliseconds(), Count(s.TimeoutRuns)),
	}}
}

func findings(s stats.Status) panel {
	bugs := when(s.Bugs > 0, alarm, Count(s.Bugs))
	if s.Ignored > 0 {
		bugs += fmt.Sprintf(" +%s ignored", Count(s.Ignored))
	}
	crashes := Count(s.Crashes)
	if s.Unconfirmed > 0 {
		crashes += warning.Render(fmt.Sprintf(" +%s unconfirmed", Count(s.Unconfirmed)))
	}
	hangs := Count(s.Hangs)
	if s.Hangs > 0 {
		hangs = warning.Render(hangs) + ", last " + Ago(s.Now, s.LastHang)
	}
	return panel{"findings", []string{
		field("bugs", "%s", bugs),
		field("crashes", "%s", crashes),
		field("last crash", "%s", Ago(s.Now, s.LastCrash)),
		field("hangs", "%s", hangs),
	}}
}

func coverage(s stats.Status, width int) panel {
	return panel{"coverage", []string{
		field("edges", "%s of %s (%.1f%%)", bold.Render(Count(s.Edges)), Count(s.TotalEdges), 100*s.Covered()),
		" " + good.Render(sparkline(append(s.EdgeHistory, s.Edges), width-2)),
		field("last find", "%s", Ago(s.Now, s.LastFind)),
		field("stability", "%s", when(s.Stability < minStability, alarm, fmt.Sprintf("%.2f%%", 100*s.Stability))),
	}}
}

func queue(s stats.Status) panel {
	return panel{"queue", []string{
		field("seeds", "%s, %s favored", Count(s.Corpus), Count(s.Favored)),
		field("pending", "%s, %s favored", Count(s.Pending), Count(s.PendingFavored)),
		field("cycles", "%s, depth %d", Count(s.Cycles), s.MaxDepth),
		field("imported", "%s", Count(s.Imported)),
	}}
}

// listRows is how many stages and hot edges fit 24 lines with room for advice.
const listRows = 6

// stages shows the busiest kinds of work, in their own order so that rows keep still.
func stages(s stats.Status) panel {
	rows := slices.DeleteFunc(slices.Clone(s.Stages), func(st stats.StageStatus) bool {
		busier := 0
		for _, other := range s.Stages {
			if other.Share > st.Share {
				busier++
			}
		}
		return st.Runs == 0 || busier >= listRows
	})
	lines := []string{dim.Render(fmt.Sprintf(" %-10s %8s %8s %6s", "", "finds", "runs", "time"))}
	for _, st := range rows {
		lines = append(lines, field(st.Name, "%8s %8s %5.1f%%", Count(st.Finds), Count(st.Runs), 100*st.Share))
	}
	return panel{"stages", append(lines, make([]string, max(listRows-len(rows), 0))...)}
}

func hotSpots(s stats.Status, width int) panel {
	lines := []string{
		field("now at", "seed %d, energy ×%.2f", s.Current, s.Multiplier),
		field("timed", "%s of %s seeds", Count(s.Profiled), Count(s.Corpus)),
	}
	for _, edge := range s.Hot {
		bar := ""
		if width > 50 {
			bar = warning.Render(fmt.Sprintf("%-8s", strings.Repeat("█", 1+int(7*edge.Share/s.Hot[0].Share)))) + " "
		}
		line := fmt.Sprintf(" %4.1f%% %s", 100*edge.Share, bar)
		// The module's name gives way to the address.
		name := safetext.Terminal(edge.Name)
		if module, rest, ok := strings.Cut(name, "+0x"); ok {
			name = ansi.Truncate(module, max(width-ansi.StringWidth(line+rest)-len("+0x"), 10), "…") + "+0x" + rest
		}
		lines = append(lines, line+name)
	}
	return panel{"hot-spots", lines}
}

func advice(s stats.Status, notes []string, width int) []string {
	var lines []string
	add := func(style lipgloss.Style, text string) {
		for line := range strings.SplitSeq(ansi.Wrap(safetext.Terminal(text), width, ""), "\n") {
			lines = append(lines, style.Render(line))
		}
	}
	if s.Intake.Going {
		add(heading, intakeBar(s))
	}
	for _, p := range problems(s) {
		add(warning, "! "+p.String())
	}
	for _, note := range slices.Backward(notes) {
		add(dim, note)
	}
	return lines
}

// sparkline draws values, squeezed into at most width cells, from their lowest to their highest.
func sparkline(values []int, width int) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	low, high := slices.Min(values), slices.Max(values)
	cells := make([]rune, max(min(width, len(values)), 0))
	for i := range cells {
		value := values[(i+1)*len(values)/len(cells)-1]
		cells[i] = levels[(value-low)*(len(levels)-1)/max(high-low, 1)]
	}
	return string(cells)
}
