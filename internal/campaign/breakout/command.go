package breakout

import (
	"bytes"
	"slices"
	"strings"

	"spotfuzz/internal/target/abi"
)

// Payloads have M for the marker. Only the last few have a space, and none has a slash.
var (
	// The first two work bare and between either kind of quotes.
	quickPayloads = []string{"$(M)'$(M)'", "`M`'`M`'", ";M;:"}
	// A substitution leaves the program's command as it is, so those come first. After a separator, the rest
	// of the command becomes the arguments of ":". A comment takes a quote that the program has escaped wrongly.
	payloads = slices.Concat([]string{"$(M)", "'$(M)'", "`M`", "'`M`'"},
		inEachQuote(";M;:"), inEachQuote("|M|:"), inEachQuote("&M&:"), inEachQuote("\nM\n:"),
		[]string{"';M;#", `";M;#`, `\";M;#`, ";M #"})
	// shortPayloads are for a program that cuts the text.
	shortPayloads = []string{"`M`", ";M", "|M"}
)

func inEachQuote(payload string) []string {
	return []string{payload, "'" + payload + "'", `"` + payload + `"`}
}

// lead keeps an argument from being empty, or a folder from standing for all that is in it.
const lead = "0"

// commandEdits lists the attempts on a command. In place of the span, a payload is the shortest. Beside it, it passes a check of the span's start or end.
func (a *attempt) commandEdits(quick bool) (edits []edit) {
	add := func(from, to int, start string, payloads []string) {
		for _, payload := range payloads {
			for _, text := range a.spellings(strings.ReplaceAll(payload, "M", abi.MarkerCommand)) {
				edits = append(edits, edit{from, to, start + text})
			}
		}
	}
	if quick {
		add(a.at, a.at, "", quickPayloads)
		return edits
	}
	if !a.IsGuess {
		add(a.From, a.To, lead, payloads)
		add(a.From, a.To, "", shortPayloads)
	}
	add(a.at, a.at, "", payloads)
	return edits
}

func (a *attempt) inject(quick bool) (Outcome, edit) {
	for _, e := range a.commandEdits(quick) {
		if a.touch(e) != abi.MarkerRan {
			continue
		}
		if slices.ContainsFunc(a.commandControls(), a.touches) {
			return Meant, e
		}
		return BrokeOut, e
	}
	return Held, edit{}
}

// mostStarts is how many words near a place are tried as the start of the command or the path.
const mostStarts = 32

// starts lists the nearest offsets at which a word may begin.
func (a *attempt) starts() (starts []int) {
	const reach = 1 << 10
	for at := max(a.From-reach, 0); at < min(a.To+reach, len(a.data)); at++ {
		if a.data[at] > ' ' && (at == 0 || !isAlphanumeric(a.data[at-1])) {
			starts = append(starts, at)
		}
	}
	distance := func(at int) int { return max(a.From-at, 2*(at-a.To)) } // what leads to a place mostly stands before it
	slices.SortStableFunc(starts, func(x, y int) int { return distance(x) - distance(y) })
	return starts[:min(len(starts), mostStarts)]
}

// operators end a shell's command, or start one within it.
const operators = ";|&`(\n"

// commandControls put the bare marker where the input may name a command.
//
// A file may be a script, with a command anywhere. But a request has one only in a word by itself that no
// operator precedes in its field: a CGI script that evaluates a whole query is not meant to run it.
func (a *attempt) commandControls() (controls []edit) {
	bare := func(from, to int) { controls = append(controls, edit{from, to, abi.MarkerCommand}) }
	isRemote := a.Form.IsRemote()
	isPlain := func(at int) bool {
		return !isRemote || !bytes.ContainsAny(a.data[bytes.LastIndexAny(a.data[:at], "=\n")+1:at], operators)
	}
	if isPlain(a.From) {
		bare(a.From, a.To)
	}
	if !isRemote {
		controls = append(controls, edit{0, len(a.data), abi.MarkerCommand + "\n"})
	}
	for _, at := range a.starts() {
		if at > a.From && at < a.To { // what follows a ";" in a title is not meant to run
			continue
		}
		if w := word.FindIndex(a.data[at:]); w != nil && w[0] == 0 && isPlain(at) {
			bare(at, at+w[1])
		}
		if !isRemote && at < a.From {
			bare(at, a.To)
		}
	}
	return controls
}

// active has the bytes on which a shell acts, and the one that may spell them.
const active = operators + "$<>%"

// defuse blanks as many of those as it can, in the view and in the other parts, while an edit still runs the marker.
// They come of mutation, and could make the original run anything.
func (a *attempt) defuse(e edit) {
	left := 64 // runs: enough to find some ten bytes that the format needs
	var blank func(data *[]byte, from, to int)
	blank = func(data *[]byte, from, to int) {
		before, count := *data, 0
		*data = bytes.Clone(before)
		for at := from; at < to; at++ {
			if strings.IndexByte(active, before[at]) >= 0 {
				(*data)[at], count = lead[0], count+1
			}
		}
		if count == 0 {
			return
		}
		if left--; left >= 0 && a.touches(e) {
			return
		}
		if *data = before; count > 1 && left > 0 {
			blank(data, from, (from+to)/2)
			blank(data, (from+to)/2, to)
		}
	}
	blank(&a.data, 0, len(a.data))
	a.parts = slices.Clone(a.parts)
	for i := a.Input.Settings(); i < len(a.parts); i++ {
		if i != a.view.Part {
			blank(&a.parts[i].Data, 0, len(a.parts[i].Data))
		}
	}
}
