package triage

import (
	"path/filepath"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/input"
)

// filesFolder is where a script gives the program the files of an input that has several, apart from the script's own.
const filesFolder = `"$scratch"/files`

// addFiles adds an input's extra files, and the lines that put them there. It returns the place of the main file.
func (s *script) addFiles(d delivery.Delivery, in input.Input) (place string) {
	s.line("mkdir %s || exit 2", filesFolder)
	for _, part := range d.Files(in) {
		s.line("cp %s %s || exit 2", s.add(filepath.Join(partsFolder, part.Name), part.Data, 0o644), filesFolder)
	}
	if len(d.Files(in)) > 0 && d.Stem != "" {
		s.line("export SIBLINGS=%s STEM=%s", filesFolder, safetext.Shell(d.Stem))
	}
	if len(d.Files(in)) > 0 {
		s.About = "It holds several files, which are also in `" + partsFolder + "/`. The program finds them in one folder, and `@{NAME}` stands for one of them. "
	}
	return filesFolder + "/" + safetext.Shell(d.FileName)
}
