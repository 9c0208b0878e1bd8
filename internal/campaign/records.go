package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// How often, in seconds, the files that describe a campaign are written. For
// the first minute, when most happens, the statistics are written every second.
const (
	statsEvery  = 5
	effortEvery = 30
)

// keepRecords writes the statistics until ctx is done.
func (c *Campaign) keepRecords(ctx context.Context) error {
	resign, err := c.config.Instance.StandAsMain()
	defer resign()
	if err := errors.Join(err, c.config.Instance.WriteSetup(c.config.CommandLine)); err != nil {
		return err
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for second := 0; ; second++ {
		edges, _ := c.queue.Reached.Edges()
		c.trends.takeSample(second, c.accounts.SessionRuns(), edges)
		if second%statsEvery == 1 {
			c.trends.findHotEdges(c.queue.CyclesByEdge(), c.config.Target.NameEdge)
		}
		if second < 60 || second%statsEvery == 0 {
			if err := c.writeRecords(second > 0 && second%effortEvery == 0); err != nil {
				return err
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *Campaign) writeRecords(withEffort bool) error {
	in, s := c.config.Instance, c.Status()
	// afl-whatsup divides by these, and a start that failed has nothing to add.
	if s.Corpus == 0 || s.SessionExecs == 0 || s.Edges == 0 {
		return nil
	}
	if err := in.WriteStats(c.statsLines(s)); err != nil {
		return err
	}
	err := in.AppendPlot(workspace.Point{
		Time: s.Elapsed, Cycles: s.Cycles, Current: s.Current, Corpus: s.Corpus,
		PendingTotal: s.Pending, PendingFavored: s.PendingFavored, MapPercent: s.Covered() * 100,
		Crashes: s.Crashes, Hangs: s.Hangs, MaxDepth: s.MaxDepth, ExecsPerSec: s.Rate, Execs: s.Execs, Edges: s.Edges,
	})
	// Before the first turn, the saved effort knows more than we do.
	if err != nil || !withEffort || s.Favored == 0 {
		return err
	}
	return corpus.SaveEffort(in, c.queue.Effort())
}

// statsLines has AFL++'s keys, and then ours.
func (c *Campaign) statsLines(s stats.Status) []workspace.Stat {
	var lines []workspace.Stat
	add := func(key string, value any) { lines = append(lines, workspace.Stat{Key: key, Value: value}) }
	percent := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // fails only for a bad argument

	add("start_time", s.Now.Add(-s.Elapsed).Unix())
	add("last_update", s.Now.Unix())
	add("run_time", int64(s.Elapsed.Seconds()))
	add("fuzzer_pid", os.Getpid())
	add("cycles_done", s.Cycles)
	add("cycles_wo_finds", s.DryCycles)
	add("execs_done", s.Execs)
	add("execs_per_sec", fmt.Sprintf("%.2f", float64(s.Execs)/s.Elapsed.Seconds()))
	add("execs_ps_last_min", fmt.Sprintf("%.2f", s.MinuteRate))
	add("corpus_count", s.Corpus)
	add("corpus_favored", s.Favored)
	add("corpus_imported", s.Imported)
	add("max_depth", s.MaxDepth)
	add("cur_item", s.Current)
	add("pending_favs", s.PendingFavored)
	add("pending_total", s.Pending)
	add("stability", percent(s.Stability))
	add("bitmap_cvg", percent(s.Covered()))
	add("saved_crashes", s.Crashes)
	add("saved_hangs", s.Hangs)
	add("last_find", max(s.LastFind.Unix(), 0))
	add("last_crash", max(s.LastCrash.Unix(), 0))
	add("last_hang", max(s.LastHang.Unix(), 0))
	add("exec_timeout", s.Timeout.Milliseconds())
	add("peak_rss_mb", usage.Maxrss>>10)
	add("edges_found", s.Edges)
	add("total_edges", s.TotalEdges)
	add("afl_banner", s.Target)
	add("afl_version", "spotfuzz")

	add("executor", s.Executor)
	add("executor_note", s.Note)
	add("fork_fallbacks", s.Fallbacks)
	add("forked_share", percent(s.ForkedShare))
	add("disagreements", s.Disagreements)
	add("compared_with_original", s.Compared)
	add("shortcuts", map[bool]string{true: "on", false: "off"}[s.Shortcuts.On])
	add("shortcuts_saved", percent(s.Shortcuts.Saved()))
	add("shortcut_samples", s.Shortcuts.Sampled)
	add("shortcut_disagreements", s.Shortcuts.Disagreements)
	add("unconfirmed_crashes", s.Unconfirmed)
	add("bugs", s.Bugs)
	add("ignored_bugs", s.Ignored)
	add("schedule", s.Schedule)
	add("workers", s.Workers)
	add("random_seed", c.config.RandSeed)
	add("corpus_profiled", s.Profiled)
	add("total_tmout", s.TimeoutRuns)
	for _, stage := range s.Stages {
		add(stage.Name+"_share", percent(stage.Share))
		add(stage.Name+"_execs", stage.Runs)
		add(stage.Name+"_finds", stage.Finds)
	}
	add("command_line", strings.Join(c.config.CommandLine, " "))
	return lines
}
