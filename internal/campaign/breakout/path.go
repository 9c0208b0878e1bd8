package breakout

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/base/percent"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/abi"
)

// A climb past the root stays there, so usualDepth serves nearly any folder, on a vendor's machine too.
// The others are for a deep one, and for a program that cuts the path.
const usualDepth = 12

var otherDepths = []int{32, 1, 2, 3, 4, 5, 6, 7, 8}

// climbs lists the texts that may lead to a path from the root.
func (a *attempt) climbs(target string) []string {
	up := func(step string) string { return strings.Repeat(step, usualDepth) + target }
	plain := up("../")
	all := slices.Concat(a.spellings(plain), []string{
		"./" + plain, "/" + plain, // past a test of the start
		up("....//"), up("..././"), // past one round of stripping
		strings.ReplaceAll(plain, "/", `\`),
	})
	if a.isInText() { // past a test that comes before the decoding, or between two
		escaped := percent.Encode(plain, isAlphanumeric)
		all = append(all, escaped, strings.ReplaceAll(plain, ".", "%2E"), percent.Encode(escaped, isAlphanumeric))
	}
	for _, depth := range otherDepths {
		all = append(all, strings.Repeat("../", depth)+target)
	}
	return all
}

// climb goes to the other folder only if the first is the program's own.
func (a *attempt) climb() (Outcome, edit) {
	folder := abi.MarkerFolder
	e, name := a.findClimb(folder)
	if name != "" && a.anyStartLeads(name) {
		folder = abi.OtherMarkerFolder
		e, name = a.findClimb(folder)
	}
	switch {
	case name == "":
		return a.link(folder)
	case a.anyStartLeads(folder + "/" + name), !a.unpacks(e) && a.takesWholePath(folder, name):
		return Meant, e
	}
	return BrokeOut, e
}

// markerNames has the new name first, since an unpacker may leave an existing file alone. The program may demand the span's own ending.
func (a *attempt) markerNames() []string {
	if a.isFolder {
		return []string{abi.MarkerBox}
	}
	names := []string{abi.MarkerNew, abi.MarkerFile}
	if ending := a.ending(); ending != "" {
		names = append(names, abi.MarkerNew+ending, abi.MarkerFile+ending)
	}
	if a.IsGuess {
		return append(names, abi.MarkerBox)
	}
	return names
}

var usualEnding = regexp.MustCompile(`\.\w{1,8}$`)

func (a *attempt) ending() string { return string(usualEnding.Find(a.data[a.name:a.To])) }

// findClimb returns the first edit that touches a marker in a folder, and the marker's name or "".
func (a *attempt) findClimb(folder string) (_ edit, name string) {
	names := a.markerNames()
	var climbs [][]string
	for _, name := range names {
		climbs = append(climbs, a.climbs(folder+"/"+name))
	}
	for i := range a.climbs("") {
		for n, name := range names {
			for _, from := range slices.Compact([]int{a.From, a.name}) {
				if e := (edit{from, a.To, climbs[n][i]}); a.touches(e) {
					return e, name
				}
			}
		}
	}
	if e := (edit{a.From, a.To, "/" + folder + "/" + abi.MarkerNew}); a.unpacks(e) {
		return e, abi.MarkerNew
	}
	return edit{}, ""
}

// link puts a symbolic link to a folder in an archive, and an entry below that.
func (a *attempt) link(folder string) (Outcome, edit) {
	e := edit{a.From, a.To, abi.MarkerNew}
	if !a.way.isWhole || a.touches(e) { // with no link, if the program works in a marker's folder
		return Held, e
	}
	for _, root := range []string{"/", strings.Repeat("../", usualDepth)} {
		if a.way = repacking(root + folder); a.touches(e) {
			return BrokeOut, e
		}
	}
	return Held, e
}

// unpacks reports whether an edit makes the program write to a name that is a field of a binary file. Such a name
// is not meant to be anywhere, though it may be the whole path. One in a script or a request is.
func (a *attempt) unpacks(e edit) bool {
	isField := a.way.isForFields || a.view.Shape.Has(shape.Size) || bytes.HasPrefix(a.data[a.To:], []byte{0})
	return !a.Form.IsRemote() && a.IsBinary && isField && a.touch(e) == abi.MarkerWritten
}

// leadingStarts are those from which a text can take the place of the path's end.
func (a *attempt) leadingStarts() []int {
	return slices.DeleteFunc(append([]int{a.From}, a.starts()...), func(at int) bool { return at > a.name })
}

// anyStartLeads reports whether a relative path leads to a marker with no climb, as it does if the program serves that folder or "/".
func (a *attempt) anyStartLeads(path string) bool {
	return slices.ContainsFunc(a.leadingStarts(), func(at int) bool { return a.touches(edit{at, a.To, path}) })
}

// takesWholePath reports whether an absolute path leads to a marker, or the input has the path's start in another place.
// A second slash is a trick: a server that drops a request's first one does not mean to serve "/".
func (a *attempt) takesWholePath(folder, name string) bool {
	var controls []edit
	for _, at := range a.leadingStarts() {
		if at == 0 || a.data[at-1] != '/' {
			controls = append(controls, edit{at, a.To, "/" + folder + "/" + name})
		}
	}
	start := strings.TrimRight(a.Before, "/")
	for _, at := range copies(a.data[:a.From], start) {
		controls = append(controls, edit{at, a.To, "/" + folder + string(a.data[at+len(start):a.From]) + name})
	}
	return slices.ContainsFunc(controls, a.touches)
}
