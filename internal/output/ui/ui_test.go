package ui

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"spotfuzz/internal/campaign/stats"
)

func healthy() stats.Status {
	now := time.Unix(1e9, 0)
	s := stats.Status{
		Target: "readelf", Instance: "default", Schedule: "spot", Executor: "snapshot", Workers: 1, Timeout: 20 * time.Millisecond,
		Now: now, Elapsed: time.Hour, Session: time.Hour, LastFind: now.Add(-time.Minute),
		Execs: 1e8, SessionExecs: 1e8, Rate: 3e4, MinuteRate: 3e4, Edges: 5000, TotalEdges: 9000, EdgeHistory: []int{1, 4000, 4900}, Stability: 1,
	}
	for i := range 9 {
		s.Stages = append(s.Stages, stats.StageStatus{Name: "havoc", Runs: 1e7, Finds: 100, Share: float64(i) / 50})
	}
	s.Hot = slices.Repeat([]stats.HotEdge{{Name: "readelf+0x1234", Share: 0.1}}, 5)
	return s
}

func TestEverythingFitsEightyByTwentyFour(t *testing.T) {
	s := healthy()
	s.Stability, s.MinuteRate = 0.5, 10
	text := ansi.Strip(draw(s, nil, 80, 24))
	for _, want := range []string{"readelf · default · snapshot", "30,000/s", "100.00M", "5,000 of 9,000", "▁▆▇█", "1m 0s ago", "Unstable", "where time goes"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if strings.Count(text, "havoc") != listRows || strings.Count(text, "0x1234") != 5 || strings.Contains(text, "…") {
		t.Errorf("cut short:\n%s", text)
	}
}

func TestAnyTextAtAnySize(t *testing.T) {
	hostile := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"\x1b[2J", "\x1b]0;x\a", "\n", "\r", "\t", "\xff", "日本", "\u202e", "name "})),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		s, text := healthy(), hostile.Draw(t, "text")
		s.Target, s.Note, s.Hot[0].Name = text, text, text
		width, height := rapid.IntRange(0, 200).Draw(t, "width"), rapid.IntRange(0, 60).Draw(t, "height")
		drawn := draw(s, []string{text}, width, height)
		lines := strings.Split(drawn, "\n")
		if len(lines) > max(height, 1) || strings.Contains(drawn, "\x1b[2J") || strings.Contains(drawn, "\x1b]") {
			t.Fatalf("%q", drawn)
		}
		for _, line := range lines {
			if ansi.StringWidth(line) > width || strings.ContainsFunc(ansi.Strip(line), unicode.IsControl) {
				t.Fatalf("%q", line)
			}
		}
	})
}

func TestProblems(t *testing.T) {
	if found := problems(healthy()); len(found) > 0 {
		t.Errorf("healthy: %v", found)
	}
	for want, spoil := range map[string]func(*stats.Status){
		"No new edges":        func(s *stats.Status) { s.LastFind = time.Time{} },
		"No new edges lately": func(s *stats.Status) { s.LastFind = s.Now.Add(-31 * time.Minute) },
		"Unstable":            func(s *stats.Status) { s.Stability = 0.89 },
		"Slow":                func(s *stats.Status) { s.MinuteRate = 99 },
		"Many time-outs":      func(s *stats.Status) { s.TimeoutTime = 50_000 * s.Timeout },
		"Unconfirmed crashes": func(s *stats.Status) { s.Unconfirmed = 1 },
		"Not at full speed":   func(s *stats.Status) { s.Note, s.Fallbacks = "it starts threads", 1e7 },
	} {
		s := healthy()
		spoil(&s)
		if found := problems(s); len(found) != 1 || found[0].name != want {
			t.Errorf("got %v, want %s", found, want)
		}
	}
}
