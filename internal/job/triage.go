package job

import (
	"fmt"
	"os"
	"strings"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/campaign/shrink"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/triage"
)

// Triage groups crash files, and those in folders, into bugs. With none given, it takes those of every campaign, and their costs and hangs.
func Triage(t *prepare.Target, paths []string, export string, ignore Ignore, asJSON bool) error {
	files, err := triage.ListFiles(paths)
	if len(paths) == 0 {
		files, err = t.CrashFiles()
	}
	if err != nil {
		return err
	}
	if len(files) > 0 {
		if err := t.Original.CheckLoads(); err != nil {
			return err
		}
	}
	report, err := groupCrashes(t, files, export, ignore)
	if err == nil && len(paths) == 0 && len(report.NotReproduced) > 0 && t.RestoreChecks() {
		report, err = groupCrashes(t, files, export, ignore)
	}
	if err == nil && len(paths) == 0 {
		err = addCosts(t, report, export)
	}
	if err != nil {
		return err
	}
	misuses := listMisuses(t, len(paths) == 0)
	if asJSON {
		return console.PrintJSON(struct {
			*triage.Report
			Misuse []workspace.Misuse `json:"misuse,omitempty"`
		}{report, misuses})
	}
	var text strings.Builder
	for _, bug := range report.Bugs {
		fmt.Fprintln(&text, bug.Text())
	}
	for _, cost := range report.Costs {
		fmt.Fprintln(&text, cost.Text())
	}
	for _, hang := range report.Hangs {
		fmt.Fprintln(&text, hang.Text())
	}
	for _, bug := range report.Ignored {
		fmt.Fprintf(&text, "ignored %s: %s (crash files: %d)\n", bug.ID, safetext.Terminal(bug.Title()), len(bug.Files))
	}
	for _, m := range misuses {
		fmt.Fprintln(&text, safetext.Terminal(fmt.Sprintf("misuse, and no bug: a crash in %s, where %s (%s)", m.Function, m.Rule, m.Input)))
	}
	for _, file := range report.NotReproduced {
		fmt.Fprintln(&text, "did not crash the original program:", safetext.Terminal(file))
	}
	if len(report.Costs)+len(report.Hangs) > 0 {
		fmt.Fprintf(&text, "costs: %d; groups of hangs: %d\n", len(report.Costs), len(report.Hangs))
	}
	fmt.Fprintf(&text, "bugs: %d, from crash files: %d", len(report.Bugs), len(files))
	if len(report.Ignored) > 0 {
		fmt.Fprintf(&text, "; ignored bugs: %d", len(report.Ignored))
	}
	text.WriteByte('\n')
	_, err = os.Stdout.WriteString(text.String())
	return err
}

func groupCrashes(t *prepare.Target, files []string, export string, ignore Ignore) (*triage.Report, error) {
	converted, err := t.Converter.Files(files, input.MaxSize)
	if err != nil {
		return nil, err
	}
	defer converted.Remove()
	campaigns, _ := t.Instances() // there may be no workspace
	advance, finish := t.Progress("triaging")
	defer finish()
	report, err := triage.Options{Unchecked: t.Unchecked, Export: export, Shrink: shrinker(t), Ignore: ignore.after(campaigns...), Progress: advance}.Files(t.Config(), converted.Paths)
	if err == nil {
		report.Rename(converted.Origin)
	}
	return report, err
}

func shrinker(t *prepare.Target) triage.Shrinker {
	form := t.Delivery().Form
	return func(stored []byte, same func([]byte) (bool, error)) ([]byte, error) {
		small, err := shrink.Input(form, form.Parse(nil, stored), nil, func(in input.Input) (bool, error) { return same(form.Bytes(in)) })
		return form.Bytes(small), err
	}
}
