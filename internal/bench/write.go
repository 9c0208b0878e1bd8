package bench

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/output/page"
)

// PageFile is the name of the page in a bench's folder.
const PageFile = "results.html"

func (r *Results) write(dir string) error {
	asJSON, jsonErr := json.MarshalIndent(r, "", "  ")
	asCSV, csvErr := r.csv()
	if err := errors.Join(jsonErr, csvErr); err != nil {
		return err
	}
	return errors.Join(
		writeFile(filepath.Join(dir, "results.json"), append(safetext.JSON(asJSON), '\n'), 0o644),
		writeFile(filepath.Join(dir, "results.csv"), asCSV, 0o644),
		writeFile(filepath.Join(dir, "results.md"), r.markdown(), 0o644),
		page.Write(filepath.Join(dir, PageFile), pageTemplate, r),
	)
}

// String returns the median.
func (f *Figure) String() string {
	if f == nil {
		return ""
	}
	return page.Number(f.Median)
}

// Interval returns the interval around the median.
func (f *Figure) Interval() string {
	if f == nil || f.Low == f.High {
		return ""
	}
	return page.Number(f.Low) + "–" + page.Number(f.High)
}

// Ratio returns how many times the row's median the subject's is.
func (f *Figure) Ratio() string {
	if f == nil || f.Versus == nil || f.Versus.Ratio == 0 {
		return ""
	}
	return times(f.Versus.Ratio)
}

func times(ratio float64) string {
	if ratio < 10 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.1f×", ratio)
}

// Test returns the outcome of the comparison with the subject.
func (f *Figure) Test() string {
	switch {
	case f == nil || f.Versus == nil:
		return ""
	case !f.Versus.Enough:
		return "too few trials"
	}
	return fmt.Sprintf("p %.2g, A12 %.2f", f.Versus.P, f.Versus.A12)
}

// Crash returns the median time to the first crash, and how many trials had one.
func (row Row) Crash() string {
	switch {
	case len(row.Trials) == 0:
		return ""
	case row.Crashed == 0:
		return "none"
	case row.FirstCrash == nil:
		return fmt.Sprintf("in %d of %d", row.Crashed, len(row.Trials))
	}
	return fmt.Sprintf("%s s (%d of %d)", page.Number(*row.FirstCrash), row.Crashed, len(row.Trials))
}

// grid returns the table's text, headings first.
func (r *Results) grid() [][]string {
	both := func(main, detail string) string {
		if main == "" || detail == "" {
			return main
		}
		return main + " (" + detail + ")"
	}
	grid := [][]string{{"target", "contender", "runs/s", "speed ratio", "edges", "edge ratio", "bugs", "first crash", "catch-up"}}
	for t, row := range r.rows {
		grid = append(grid, []string{t.Name, row.Contender,
			both(row.Speed.String(), row.Speed.Interval()), both(row.Speed.Ratio(), row.Speed.Test()),
			both(row.Edges.String(), row.Edges.Interval()), both(row.Edges.Ratio(), row.Edges.Test()),
			both(row.Bugs.String(), row.Bugs.Interval()), row.Crash(), row.CatchUp.String()})
	}
	for _, o := range r.Overall {
		if o.Targets > 1 {
			grid = append(grid, []string{fmt.Sprintf("geomean of %d", o.Targets), o.Contender, "", o.SpeedRatio(), "", o.EdgeRatio(), "", "", ""})
		}
	}
	for _, contender := range slices.Sorted(maps.Keys(r.Bugs)) {
		if len(r.Targets) > 1 && r.Bugs[contender] > 0 {
			grid = append(grid, []string{"all bugs", contender, "", "", "", "", page.Number(r.Bugs[contender]), "", ""})
		}
	}
	return grid
}

// SpeedRatio returns Speed as text.
func (o Overall) SpeedRatio() string { return times(o.Speed) }

// EdgeRatio returns Edges as text.
func (o Overall) EdgeRatio() string {
	if o.Edges == 0 {
		return ""
	}
	return times(o.Edges)
}

// Method says how to read the tables, and what they were measured with.
func (r *Results) Method() []string {
	var confidence float64
	var tools, measures []string
	for _, tool := range r.Tools {
		tools = append(tools, tool.Name+" "+tool.Version)
	}
	byMeasure := map[string][]string{}
	for _, t := range r.Targets {
		if t.Measure != "" {
			byMeasure[t.Measure] = append(byMeasure[t.Measure], t.Name)
		}
		for _, row := range t.Rows {
			if row.Speed != nil && (confidence == 0 || row.Speed.Confidence < confidence) {
				confidence = row.Speed.Confidence
			}
		}
	}
	for measure, names := range byMeasure {
		if len(byMeasure) > 1 {
			measure += " for " + strings.Join(names, ", ")
		}
		measures = append(measures, measure)
	}
	slices.Sort(measures)
	lines := []string{fmt.Sprintf("Trials of %d s, %d a row.", r.Seconds, r.Trials)}
	if confidence > 0 {
		lines[0] = fmt.Sprintf("Medians of %d trials of %d s, with %.0f%% intervals.", r.Trials, r.Seconds, 100*confidence)
	}
	lines[0] += fmt.Sprintf(" A ratio is the median of %s divided by the row's.", r.Subject)
	if len(measures) > 0 {
		lines = append(lines, "Edges are counted by replaying every queue under "+strings.Join(measures, "; ")+".",
			fmt.Sprintf("Catch-up is the time that %s takes to reach the row's final edges, and then the reverse.", r.Subject))
	}
	m := r.Machine
	return append(lines, fmt.Sprintf("%s, %d cores (%d in use, one a trial), %d GiB, Linux %s; %s.",
		m.CPU, m.Cores, m.Jobs, m.MemoryGiB, m.Kernel, strings.Join(tools, ", ")))
}

// Print writes the table for a terminal.
func (r *Results) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range r.grid() {
		fmt.Fprintln(table, strings.Join(mapText(row, safetext.Terminal), "\t"))
	}
	fmt.Fprintf(table, "\n%s\n", strings.Join(mapText(append(r.Method(), r.Notes...), safetext.Terminal), "\n"))
	return table.Flush()
}

var markdownSyntax = regexp.MustCompile("[\\\\`*_|<>\\[\\]&~#]")

func markdownText(s string) string {
	return markdownSyntax.ReplaceAllString(safetext.Terminal(s), `\$0`)
}

func (r *Results) markdown() []byte {
	var out bytes.Buffer
	for i, row := range r.grid() {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(mapText(row, markdownText), " | "))
		if i == 0 {
			fmt.Fprintf(&out, "|---|---|%s\n", strings.Repeat("--:|", len(row)-2))
		}
	}
	fmt.Fprintf(&out, "\n%s\n", strings.Join(mapText(append(r.Method(), r.Notes...), markdownText), "\n"))
	return out.Bytes()
}

func mapText(texts []string, change func(string) string) []string {
	changed := make([]string, len(texts))
	for i, text := range texts {
		changed[i] = change(text)
	}
	return changed
}

// csvText keeps a spreadsheet from taking a name for a formula.
func csvText(s string) string {
	if s = safetext.Terminal(s); strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		return "'" + s
	}
	return s
}

// csv has a line for each trial.
func (r *Results) csv() ([]byte, error) {
	records := [][]string{{"target", "contender", "trial", "core", "seconds", "execs", "execs_per_second", "queue", "edges", "measure", "bugs", "first_crash_seconds"}}
	for t, row := range r.rows {
		for _, trial := range row.Trials {
			var edges, firstCrash string
			if trial.Edges != nil {
				edges = strconv.Itoa(trial.Edges[curveSteps])
			}
			if trial.FirstCrash != nil {
				firstCrash = fmt.Sprintf("%.3f", *trial.FirstCrash)
			}
			records = append(records, []string{csvText(t.Name), csvText(row.Contender),
				strconv.Itoa(trial.Number), strconv.Itoa(trial.Core), fmt.Sprintf("%.3f", trial.Seconds),
				strconv.FormatUint(trial.Execs, 10), fmt.Sprintf("%.1f", trial.rate()), strconv.Itoa(trial.Queue),
				edges, t.Measure, strconv.Itoa(trial.Bugs), firstCrash})
		}
	}
	var out bytes.Buffer
	err := csv.NewWriter(&out).WriteAll(records)
	return out.Bytes(), err
}
