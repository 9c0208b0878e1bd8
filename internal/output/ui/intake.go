package ui

import (
	"fmt"
	"strings"

	"spotfuzz/internal/campaign/stats"
)

func intake(s stats.Status) string {
	if s.Intake.Total == 0 {
		return "starting the program"
	}
	return fmt.Sprintf("taking in seeds: %s of %s", Count(s.Intake.Done), Count(s.Intake.Total))
}

func intakeBar(s stats.Status) string {
	const width = 30
	done := width * s.Intake.Done / max(s.Intake.Total, 1)
	return strings.Repeat("█", done) + strings.Repeat("░", width-done) + " " + intake(s)
}
