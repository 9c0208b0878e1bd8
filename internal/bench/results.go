package bench

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/bench/stats"
)

// resultsVersion is the format of results.json and of the stored trials.
const resultsVersion = 1

// The field's norm for a conclusion about fuzzers.
const normTrials, normSeconds = 10, 24 * 3600

// Results is all that a bench found.
type Results struct {
	Version int       `json:"version"`
	Date    time.Time `json:"date"`
	Command string    `json:"command"`
	Trials  int       `json:"trials"`
	Seconds int       `json:"seconds"`
	Machine Machine   `json:"machine"`
	Tools   []Tool    `json:"tools"`
	// Subject is the contender that is compared with each of the others.
	Subject string         `json:"subject"`
	Overall []Overall      `json:"overall"`
	Targets []TargetResult `json:"targets"`
	// Bugs has each contender's medians, summed over the targets.
	Bugs  map[string]float64 `json:"bugs"`
	Notes []string           `json:"notes"`
}

// Machine is where the trials ran.
type Machine struct {
	CPU       string `json:"cpu"`
	Cores     int    `json:"cores"`
	Jobs      int    `json:"jobs"`
	MemoryGiB int    `json:"memory_gib"`
	Kernel    string `json:"kernel"`
	Root      bool   `json:"root"`
}

// Tool is a fuzzer or one of its helpers.
type Tool struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	SHA256  string `json:"sha256"`
}

// Overall holds geometric means, over targets, of the subject's medians divided by a contender's.
type Overall struct {
	Contender string  `json:"contender"`
	Targets   int     `json:"targets"`
	Speed     float64 `json:"speed_ratio"`
	Edges     float64 `json:"edges_ratio,omitempty"`
}

// TargetResult is the table of one target.
type TargetResult struct {
	Name      string   `json:"name"`
	Command   string   `json:"command"`
	SHA256    string   `json:"sha256"`
	Libraries []string `json:"libraries"`
	// Measure says what counted the edges. It is empty if nothing did.
	Measure string `json:"measure"`
	Rows    []Row  `json:"rows"`
}

// Row is one contender on one target. A figure that was not measured is nil.
type Row struct {
	Contender string `json:"contender"`
	Command   string `json:"command,omitempty"`
	// Problem says why trials are missing.
	Problem string  `json:"problem,omitempty"`
	Speed   *Figure `json:"execs_per_second"`
	Edges   *Figure `json:"edges"`
	Bugs    *Figure `json:"bugs"`
	// Crashed counts the trials with a crash. FirstCrash is the median time to
	// one over all trials, so it is nil unless more than half crashed.
	Crashed    int      `json:"trials_with_crash"`
	FirstCrash *float64 `json:"first_crash_seconds"`
	// CatchUp is nil in the subject's own row, and where edges were not counted.
	CatchUp *CatchUp `json:"catch_up,omitempty"`
	Trials  []*Trial `json:"trials"`
	// Series numbers the contender, for its color.
	Series int `json:"-"`
}

// Figure is one measure over a row's trials.
type Figure struct {
	stats.Summary
	Versus *Versus `json:"subject_versus_this,omitempty"`
	values []float64
}

// Versus compares the subject's trials with a row's.
type Versus struct {
	// Ratio is the subject's median divided by the row's, or 0 if that is 0.
	Ratio float64 `json:"ratio"`
	stats.Comparison
}

func (b *bench) results(cells []*cell) (*Results, error) {
	r := &Results{
		Version: resultsVersion, Date: time.Now().UTC().Truncate(time.Second),
		Command: safetext.Shell(append([]string{Spotfuzz}, os.Args[1:]...)...),
		Trials:  b.Trials, Seconds: b.Seconds, Subject: b.Contenders[0].Name, Bugs: map[string]float64{},
	}
	if err := b.describeSetup(r); err != nil {
		return nil, err
	}
	for _, t := range b.Targets {
		sum, err := digestOf(t.program)
		if err != nil {
			return nil, err
		}
		table := TargetResult{Name: t.Name, Command: safetext.Shell(t.Command...), SHA256: sum, Libraries: t.libraries}
		for _, c := range cells {
			if c.target == t {
				table.Measure = t.measure.about
				table.Rows = append(table.Rows, b.row(c))
			}
		}
		table.compare(r.Subject, r.Seconds)
		r.Targets = append(r.Targets, table)
	}
	for _, c := range b.Contenders[1:] {
		r.addOverall(c.Name)
	}
	for _, row := range r.rows {
		if row.Bugs != nil {
			r.Bugs[row.Contender] += row.Bugs.Median
		}
	}
	r.addNotes()
	return r, nil
}

func (b *bench) describeSetup(r *Results) error {
	var name unix.Utsname
	var info unix.Sysinfo_t
	if err := unix.Uname(&name); err != nil {
		return err
	}
	if err := unix.Sysinfo(&info); err != nil {
		return err
	}
	r.Machine = Machine{
		CPU: cpuid.CPU.BrandName, Cores: runtime.NumCPU(), Jobs: b.Jobs, Root: os.Geteuid() == 0,
		MemoryGiB: int((info.Totalram*uint64(info.Unit) + 1<<29) >> 30), Kernel: unix.ByteSliceToString(name.Release[:]),
	}
	sum, err := digestOf(b.Self)
	r.Tools = []Tool{{Spotfuzz, b.Version, sum}}
	for _, peer := range []string{aflFuzz, aflQemu} {
		if err == nil && b.peers[peer] != "" {
			sum, err = digestOf(b.peers[peer])
			r.Tools = append(r.Tools, Tool{peer, b.peers.version(peer), sum})
		}
	}
	return err
}

func (b *bench) row(c *cell) Row {
	slices.SortFunc(c.trials, func(x, y *Trial) int { return x.Number - y.Number })
	row := summarize(c.trials)
	row.Contender, row.Problem = c.contender.Name, c.missing
	row.Series = slices.IndexFunc(b.Contenders, func(other Contender) bool { return other.Name == row.Contender })
	if c.missing == "" {
		row.Command = b.fuzzCommand(c.contender, c.target, "OUT").String()
	}
	if c.failure != nil {
		row.Problem = c.failure.Error()
	}
	return row
}

func summarize(trials []*Trial) Row {
	var speed, edges, bugs, crashes []float64
	for _, t := range trials {
		speed, bugs = append(speed, t.rate()), append(bugs, float64(t.Bugs))
		if t.Edges != nil {
			edges = append(edges, float64(t.Edges[curveSteps]))
		}
		if t.FirstCrash != nil {
			crashes = append(crashes, *t.FirstCrash)
		}
	}
	row := Row{Trials: trials, Speed: newFigure(speed), Edges: newFigure(edges), Bugs: newFigure(bugs), Crashed: len(crashes)}
	row.FirstCrash = medianTime(crashes, len(trials))
	return row
}

// medianTime is the median time to an event, over n trials of which only some had it.
// Those that did not rank last, so it is nil unless more than half did.
func medianTime(times []float64, n int) *float64 {
	if len(times) <= n/2 {
		return nil
	}
	slices.Sort(times)
	return new((times[(n-1)/2] + times[n/2]) / 2)
}

func newFigure(values []float64) *Figure {
	if len(values) == 0 {
		return nil
	}
	return &Figure{Summary: stats.Summarize(values), values: values}
}

func (t TargetResult) compare(subject string, seconds int) {
	if len(t.Rows) == 0 || t.Rows[0].Contender != subject {
		return
	}
	ours := t.Rows[0]
	for i, row := range t.Rows[1:] {
		t.Rows[1+i].CatchUp = newCatchUp(ours, row, seconds)
		row.Speed.compare(ours.Speed)
		row.Edges.compare(ours.Edges)
		row.Bugs.compare(ours.Bugs)
	}
}

func (f *Figure) compare(subject *Figure) {
	if f == nil || subject == nil {
		return
	}
	f.Versus = &Versus{Comparison: stats.Compare(subject.values, f.values)}
	if f.Median > 0 {
		f.Versus.Ratio = subject.Median / f.Median
	}
}

// rows yields every row, with its target.
func (r *Results) rows(yield func(TargetResult, Row) bool) {
	for _, t := range r.Targets {
		for _, row := range t.Rows {
			if !yield(t, row) {
				return
			}
		}
	}
}

func (r *Results) addOverall(contender string) {
	var speeds, edges []float64
	for _, row := range r.rows {
		if row.Contender != contender || row.Speed == nil || row.Speed.Versus == nil || row.Speed.Versus.Ratio == 0 {
			continue
		}
		speeds = append(speeds, row.Speed.Versus.Ratio)
		if row.Edges != nil {
			edges = append(edges, row.Edges.Versus.Ratio)
		}
	}
	if len(speeds) == 0 {
		return
	}
	overall := Overall{Contender: contender, Targets: len(speeds), Speed: stats.GeoMean(speeds)}
	if len(edges) > 0 {
		overall.Edges = stats.GeoMean(edges)
	}
	r.Overall = append(r.Overall, overall)
}

// addNotes says what a reader must know before trusting the figures.
func (r *Results) addNotes() {
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, text) {
			r.Notes = append(r.Notes, text)
		}
	}
	if r.Trials < normTrials || r.Seconds < normSeconds {
		note("These runs are short: the field's norm is 10 or more trials of 24 hours.")
	}
	if r.Machine.Root {
		note("These ran as root, which changes what some programs do; run as an ordinary user.")
	}
	for t, row := range r.rows {
		switch {
		case row.Command == "":
			note("%s did not run: %s.", row.Contender, row.Problem)
		case row.Problem != "":
			note("%s on %s: %s.", row.Contender, t.Name, row.Problem)
		case len(row.Trials) < r.Trials:
			note("The bench was interrupted, so some rows have fewer than %d trials.", r.Trials)
		}
		if row.Speed != nil && row.Speed.Versus != nil && !row.Speed.Versus.Enough {
			note("Too few trials, so no conclusion follows: a test needs at least 4 on each side.")
		}
	}
}
