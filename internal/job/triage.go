package job

import (
	"fmt"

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
	report, err := triage.Files(t.Config(), files)
	if err != nil {
		return err
	}
	if asJSON {
		return console.PrintJSON(report)
	}
	for _, bug := range report.Bugs {
		fmt.Println(bug.Text())
	}
	for _, file := range report.NotReproduced {
		fmt.Println("did not crash the original program:", safetext.Terminal(file))
	}
	fmt.Printf("bugs: %d, from crash files: %d\n", len(report.Bugs), len(files))
	return nil
}
