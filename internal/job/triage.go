package job

import (
	"fmt"
	"os"
	"strings"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/triage"
)

// Triage groups crash files into bugs. With none given, it takes those of every campaign.
func Triage(t *prepare.Target, files []string, asJSON bool) (err error) {
	if len(files) == 0 {
		if files, err = t.CrashFiles(); err != nil {
			return err
		}
	}
	if len(files) > 0 {
		if err := t.CheckLoads(); err != nil {
			return err
		}
	}
	report, err := triage.Files(t.Config(), files)
	if err != nil {
		return err
	}
	if asJSON {
		return console.PrintJSON(report)
	}
	var text strings.Builder
	for _, bug := range report.Bugs {
		fmt.Fprintln(&text, bug.Text())
	}
	for _, file := range report.NotReproduced {
		fmt.Fprintln(&text, "did not crash the original program:", safetext.Terminal(file))
	}
	fmt.Fprintf(&text, "bugs: %d, from crash files: %d\n", len(report.Bugs), len(files))
	_, err = os.Stdout.WriteString(text.String())
	return err
}
