package prepare

import (
	"fmt"

	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target"
	"spotfuzz/internal/triage"
)

// A program may check its own code only for some inputs, and take the patches for damage with no sign
// of it. So a campaign's inputs are tried on the original, with a watchpoint where the rewriter has doubts.

// mostDoubts bounds that work, since each takes a run. A checksum reads many patches, so any will do.
const mostDoubts = 4

// doubtedCode names the places, as MODULE+ADDR, whose patches the program may read.
func (t *Target) doubtedCode(manifest *target.Manifest) (places []string) {
	if !t.runsBuilds() || t.Function != "" {
		return nil
	}
	for _, module := range manifest.Modules {
		for _, addr := range module.MayBeRead {
			places = append(places, fmt.Sprintf("%s+%#x", module.Name, addr))
		}
	}
	return places[:min(len(places), mostDoubts)]
}

// readCode returns the first of the places that the original reads as data, on the input at path, or "".
func (t *Target) readCode(path string, places []string) string {
	if len(places) == 0 {
		return ""
	}
	input, err := ReadSeed(path)
	if err != nil {
		return "" // the user has deleted it
	}
	examiner, err := triage.New(t.Config())
	if err != nil {
		return ""
	}
	defer examiner.Close()
	for _, place := range places {
		if reads, err := examiner.ReadsCode(input, place); err == nil && reads {
			return place
		}
	}
	return ""
}

// spareReadCode lets a program that reads its own code on the input at path find it unchanged.
func (t *Target) spareReadCode(path string) error {
	manifest, err := target.Open(t.TargetDir())
	if err != nil {
		return err
	}
	place := t.readCode(path, t.doubtedCode(manifest))
	switch {
	case place == "":
		return nil
	case t.Executor == "" && t.untouchedExecutor() == executors.Qemu:
		t.Fallback, t.FallbackReason = executors.Qemu, "on some inputs the program reads its own code at "+place
		return nil
	}
	t.Note("on some inputs the program reads its own code; that function is left alone from now on, as by --skip %s", place)
	t.Rewrite.Skip, t.outdated = append(t.Rewrite.Skip, place), true
	return nil
}
