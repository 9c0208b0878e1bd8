package job

import (
	"bytes"
	"math"
	"os"

	"spotfuzz/internal/output/console"
	"spotfuzz/internal/output/heat"
	"spotfuzz/internal/prepare"
)

// Hotspots lists where a campaign's seeds spend their time.
type Hotspots struct {
	Name      string // of the campaign
	Top       uint16 // edges in each table
	JSON      bool
	PprofPath string
}

// Run profiles the seeds that have no profile yet, and prints the list.
func (h Hotspots) Run(r prepare.Request) error {
	t, err := r.Prepared()
	if err != nil {
		return err
	}
	in, history, err := t.Runner.History(h.Name, math.MaxInt)
	if err != nil {
		return err
	}
	report := heat.New(history, t.Runner.EdgeNames())
	if report.Savings, err = measureSavings(t, in, history.Seeds); err != nil {
		return err
	}
	if h.PprofPath != "" {
		var profile bytes.Buffer
		if err := report.WritePprof(&profile); err != nil {
			return err
		}
		if err := os.WriteFile(h.PprofPath, profile.Bytes(), 0o644); err != nil {
			return err
		}
	}
	if h.JSON {
		return console.PrintJSON(report)
	}
	return report.WriteText(os.Stdout, int(h.Top))
}
