package triage

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"text/template"
)

//go:embed cost.md
var costText string

var costTemplate = template.Must(template.Must(reportTemplate.Clone()).New("cost").Parse(costText))

// ExportCost writes a cost's folder in dir, as for a bug. Plot is an SVG image.
func (x *Examiner) ExportCost(c *Cost, dir string, plot []byte) error {
	const plotName = "plot.svg"
	dir = filepath.Join(dir, fmt.Sprintf("cost-%s-%s", c.Kind, c.ID))
	input, err := ReadFile(c.Input)
	quick, smallErr := ReadFile(c.smallest)
	if err := errors.Join(err, smallErr, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	script, err := x.reproducer(&Crash{ID: c.ID, shows: "The program does not crash, but takes " + c.Takes(c.Last()) + "."}, input, dir)
	if err != nil {
		return err
	}
	v := x.versions(input, quick)
	described := struct {
		*Cost
		Input    string   `json:"input"`
		Versions versions `json:"versions"`
	}{c, script.Input, v}
	var report bytes.Buffer
	err = costTemplate.Execute(&report, map[string]any{"Cost": c, "Script": script, "Versions": v, "Plot": plotName})
	c.Exported = dir
	return errors.Join(err, script.write(input, report.Bytes()),
		os.WriteFile(filepath.Join(dir, plotName), plot, 0o644),
		writeJSON(filepath.Join(dir, "cost.json"), described))
}
