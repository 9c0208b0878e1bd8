package ui

import (
	"strings"
	"testing"
	"time"

	"spotfuzz/internal/campaign/stats"
)

func TestLongIntakeIsNoProblem(t *testing.T) {
	s := healthy()
	s.LastFind, s.MinuteRate = time.Time{}, 1
	s.Intake = stats.IntakeStatus{Going: true, Done: 40, Total: 120, Took: s.Session}
	if text := draw(s, nil, 80, 24); !strings.Contains(text, "█░░░░░░░░░░░░░░░░░░░░ taking in seeds: 40 of 120") || len(problems(s)) > 0 {
		t.Errorf("during the intake:\n%s", text)
	}
	for since, want := range map[time.Duration]int{time.Second: 0, 20 * time.Second: 1, 2 * time.Minute: 2} {
		if s.Intake = (stats.IntakeStatus{Took: s.Session - since}); len(problems(s)) != want {
			t.Errorf("%v after the intake: %v", since, problems(s))
		}
	}
}
