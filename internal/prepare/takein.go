package prepare

import (
	"fmt"

	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target"
)

// TakeIn acts on what a Lookout has found through the input at path: it covers new libraries,
// and spares code that the program reads. No campaign may be using the target.
func (t *Target) TakeIn(path string, compare bool) error {
	if compare {
		t.Builds.spare(t.Original.codeRead(path, t.Builds.doubtedCode()...))
	}
	if err := t.Prepare(); err != nil {
		return err
	}
	if compare {
		if err := t.verifier().verify([]string{path}); err != nil {
			return err
		}
	}
	t.Builds.libraries.tellCoverage(t.Builds.manifest())
	return t.Save()
}

// doubtedCode names the places, as MODULE+ADDR, whose patches the program may read. A program
// may check its code only on some inputs, so a campaign's inputs are tried with a watchpoint there.
func (b *Builds) doubtedCode() (places []string) {
	const most = 4 // each takes a run, and a checksum reads many patches, so any will do
	manifest, err := target.Open(b.w.TargetDir())
	if err != nil || !b.selected.Can().Rewritten || b.w.Function != "" {
		return nil
	}
	for _, module := range manifest.Modules {
		for _, addr := range module.MayBeRead {
			places = append(places, fmt.Sprintf("%s+%#x", module.Name, addr))
		}
	}
	return places[:min(len(places), most)]
}

// spare lets the program find its code unchanged at a place that it reads, if there is one.
func (b *Builds) spare(place string) {
	switch {
	case place == "":
	case b.selected.mayEmulate():
		b.selected.fallBack(executors.Emulates, "on some inputs the program reads its own code at "+place)
	default:
		b.user.Note("on some inputs the program reads its own code; that function is left alone from now on, as by --skip %s", place)
		b.skip(place)
	}
}
