// Package page writes HTML pages that need no other file, no script and no network.
package page

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"spotfuzz/internal/base/safetext"
)

//go:embed layout.html
var layout string

// Write renders data into the file at path. Content defines the templates
// "title" and "body", which may call these functions:
//
//	text     a name from a user or a target, with its control characters shown
//	number   a float64, as Number writes it
//	count    an int, with commas
//	percent  a share from 0 to 1
//	color    the color of the n-th series of a chart
//	svg      a Chart, drawn
func Write(path, content string, data any) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"text":    safetext.Terminal,
		"number":  Number,
		"count":   func(n int) string { return humanize.Comma(int64(n)) },
		"percent": func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"color":   cssColor,
		"svg":     Chart.SVG,
	}).Parse(content + layout)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := t.Execute(&out, data); err != nil {
		return err
	}
	return renameio.WriteFile(path, out.Bytes(), 0o644)
}

// Number writes a value for reading: whole from 100 up, else to three digits.
func Number(v float64) string {
	if math.Abs(v) >= 100 {
		return humanize.Commaf(math.Round(v))
	}
	return fmt.Sprintf("%.3g", v)
}
