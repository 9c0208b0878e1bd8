package workspace

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"spotfuzz/internal/base/safetext"
)

const (
	statsFile = "fuzzer_stats"
	setupFile = "fuzzer_setup"
	plotFile  = "plot_data"

	plotHeader = "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, " +
		"map_size, saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n"
)

// Stats holds the lines of a fuzzer_stats file.
type Stats map[string]string

// Number returns a value as a number, without any "%". It is 0 where there is none.
func (s Stats) Number(key string) float64 {
	n, _ := strconv.ParseFloat(strings.TrimSuffix(s[key], "%"), 64)
	if math.IsNaN(n) || math.IsInf(n, 0) { // AFL++ divides by a run time of 0
		return 0
	}
	return n
}

// Time returns a value that counts seconds since 1970, or the zero time for 0.
func (s Stats) Time(key string) time.Time {
	if s.Number(key) == 0 {
		return time.Time{}
	}
	return time.Unix(int64(s.Number(key)), 0)
}

// Stats reads the instance's fuzzer_stats.
func (in Instance) Stats() (Stats, error) {
	data, err := os.ReadFile(filepath.Join(in.Dir, statsFile))
	if err != nil {
		return nil, err
	}
	return parseStats(string(data)), nil
}

func parseStats(text string) Stats {
	stats := Stats{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, ":"); ok {
			stats[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return stats
}

// Stat is one line of fuzzer_stats.
type Stat struct {
	Key   string
	Value any
}

// WriteStats replaces fuzzer_stats. afl-whatsup runs its lines as shell, so values are made inert.
func (in Instance) WriteStats(stats []Stat) error {
	var text []byte
	for _, s := range stats {
		text = fmt.Appendf(text, "%-17s : %s\n", s.Key, safetext.Inert(fmt.Sprint(s.Value)))
	}
	return in.WriteFile(statsFile, filepath.Join(in.Dir, statsFile), text)
}

// WriteSetup writes the file by which newer releases of afl-whatsup find an instance.
func (in Instance) WriteSetup(command []string) error {
	text := "# command line:\n" + safetext.Shell(command...) + "\n"
	return in.WriteFile(setupFile, filepath.Join(in.Dir, setupFile), []byte(text))
}

// Point is one row of plot_data.
type Point struct {
	Time                                 time.Duration
	Cycles, Current                      int
	Corpus, PendingTotal, PendingFavored int
	MapPercent                           float64
	Crashes, Hangs, MaxDepth             int
	ExecsPerSec                          float64
	Execs                                uint64
	Edges                                int
}

// Plot reads the instance's plot_data. It leaves out rows that a kill cut short.
func (in Instance) Plot() ([]Point, error) {
	data, err := os.ReadFile(filepath.Join(in.Dir, plotFile))
	if err != nil {
		return nil, err
	}
	return parsePlot(string(data)), nil
}

func parsePlot(text string) []Point {
	var points []Point
	for line := range strings.Lines(text) {
		var p Point
		var seconds int64
		_, err := fmt.Sscanf(line, "%d, %d, %d, %d, %d, %d, %f%%, %d, %d, %d, %f, %d, %d",
			&seconds, &p.Cycles, &p.Current, &p.Corpus, &p.PendingTotal, &p.PendingFavored, &p.MapPercent,
			&p.Crashes, &p.Hangs, &p.MaxDepth, &p.ExecsPerSec, &p.Execs, &p.Edges)
		if err == nil && strings.HasSuffix(line, "\n") {
			p.Time = time.Duration(seconds) * time.Second
			points = append(points, p)
		}
	}
	return points
}

// AppendPlot adds a row to plot_data, or leaves the file as it was.
func (in Instance) AppendPlot(p Point) (err error) {
	file, err := os.OpenFile(filepath.Join(in.Dir, plotFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var text []byte
	if info.Size() == 0 {
		text = []byte(plotHeader)
	}
	text = fmt.Appendf(text, "%d, %d, %d, %d, %d, %d, %.2f%%, %d, %d, %d, %.2f, %d, %d\n",
		p.Time/time.Second, p.Cycles, p.Current, p.Corpus, p.PendingTotal, p.PendingFavored, p.MapPercent,
		p.Crashes, p.Hangs, p.MaxDepth, p.ExecsPerSec, p.Execs, p.Edges)
	if _, err := file.Write(text); err != nil {
		return errors.Join(err, file.Truncate(info.Size()))
	}
	return nil
}
