package breakout

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/percent"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/shells"
)

// Place is a span of a view that reaches a command or a path.
type Place struct {
	shape.Span
	IsPath bool
	// IsGuess is set for a word that is not seen in any command, though a shell has run, and for where a path's name is left out.
	IsGuess bool
	// Before is the text that the span follows in the command or path. For a guess, it names the shells and scripts.
	Before string

	view int
	// name is where a path's last name starts.
	name int
	// isFolder is set if the program adds a file's name to the span.
	isFolder bool
}

const (
	// These bound the runs that one input takes. A request seldom has more fields that matter.
	mostPlaces, mostGuesses = 8, 24
	// mostCopies is how often a word is looked for in a view, and mostWords how many of a command's.
	mostCopies, mostWords = 4, 64
)

// word matches what a host's name, a file's, or a number is made of.
var word = regexp.MustCompile(`[[:alnum:]` + wordMarks + `]+`)

const wordMarks = "_./:@%+-"

func isWordByte(b byte) bool { return isAlphanumeric(b) || strings.IndexByte(wordMarks, b) >= 0 }

// Find returns the places that a run of the subject shows, the likeliest first. Own is the program's command line.
func (s *Subject) Find(used exec.Used, own exec.Command) []Place {
	var commands, paths, guesses []Place
	var started []string
	for _, c := range append([]exec.Command{own}, used.Commands...) {
		shell, isShell := shells.Parse(c.Args)
		if isShell || c.IsScript {
			started = append(started, c.Path+" "+shell.Script)
		}
		for i, view := range s.Views {
			commands = append(commands, inCommand(i, view.Data, shell.Command)...)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(used.Paths)))
	for _, text := range all {
		// A program that resolves a path, or makes its folders, uses each start of it.
		if next, _ := slices.BinarySearch(all, text+"/"); next < len(all) && strings.HasPrefix(all[next], text+"/") {
			continue
		}
		for i, view := range s.Views {
			paths = append(paths, inPath(i, view.Data, strings.TrimRight(text, "/"))...)
		}
	}
	if slices.Sort(started); len(started) > 0 {
		guesses = s.guess(strings.Join(slices.Compact(started), "\n"))
	}
	return slices.Concat(longest(commands), longest(paths), s.unnamed(), guesses)
}

// noName matches a folder or an empty value, as in "GET / HTTP/1.1".
var noName = regexp.MustCompile(`(?:=|[ =](?:[\w.-]*/)+)[ &\r\n]`)

// unnamed lists where a user's request leaves a name out. The program then takes one of its own, so no path shows the place.
func (s *Subject) unnamed() (guesses []Place) {
	if !s.IsUsers || !s.Form.IsRemote() {
		return nil
	}
	for i, view := range s.Views {
		for _, found := range noName.FindAllIndex(view.Data, mostPlaces-len(guesses)) {
			guesses = append(guesses, Place{Span: shape.Span{From: found[0] + 1, To: found[1] - 1}, IsPath: true, IsGuess: true, view: i, name: found[1] - 1})
		}
	}
	return guesses
}

// copies lists where a text is. One byte is everywhere, so it counts only as a word by itself.
func copies(data []byte, text string) (at []int) {
	for from := 0; text != "" && len(at) < mostCopies; from++ {
		next := bytes.Index(data[from:], []byte(text))
		if next < 0 {
			break
		}
		from += next
		if len(text) > 1 || (from == 0 || data[from-1] == '/' || !isWordByte(data[from-1])) && (from+1 == len(data) || !isWordByte(data[from+1])) {
			at = append(at, from)
		}
	}
	return at
}

// reachBack is how many bytes before two offsets are the same, up to the first of a word. Both
// texts may have a quote or a slash before that, each for a reason of its own.
func reachBack(data []byte, at int, text string, textAt int) (n int) {
	for i := 1; i <= min(at, textAt) && data[at-i] == text[textAt-i]; i++ {
		if b := data[at-i]; isWordByte(b) && b != '/' {
			n = i
		}
	}
	return n
}

func inCommand(view int, data []byte, command string) (places []Place) {
	for _, w := range word.FindAllStringIndex(command, mostWords) {
		// The program may have joined the input to a folder or an ending.
		text := command[w[0]:w[1]]
		base := text[strings.LastIndexAny(text, "/:@")+1:]
		for _, piece := range slices.Compact([]string{text, base, strings.TrimSuffix(base, path.Ext(base))}) {
			start := w[0] + strings.LastIndex(text, piece)
			for _, at := range copies(data, piece) {
				back := reachBack(data, at, command, start)
				places = append(places, Place{Span: shape.Span{From: at - back, To: at + len(piece)}, Before: command[:start-back], view: view})
			}
		}
	}
	return places
}

// inPath looks for a path's last name, or else for what an ending of the program's own may follow, and also for its folder.
func inPath(view int, data []byte, text string) (places []Place) {
	start := strings.LastIndexByte(text, '/') + 1
	places = nameAt(view, data, text, start)
	isInWord := func(p Place) bool {
		return p.To < len(data) && isAlphanumeric(data[p.To]) || p.name > 0 && isAlphanumeric(data[p.name-1])
	}
	for end := len(text) - 1; len(places) == 0 && end > start; end-- {
		if strings.IndexByte("._-", text[end]) >= 0 {
			places = slices.DeleteFunc(nameAt(view, data, text[:end], start), isInWord)
		}
	}
	folder := text[:max(start-1, 0)]
	for _, p := range slices.DeleteFunc(nameAt(view, data, folder, strings.LastIndexByte(folder, '/')+1), isInWord) {
		p.isFolder = true
		places = append(places, p)
	}
	return places
}

// nameAt looks for the name that a text has from start on.
func nameAt(view int, data []byte, text string, start int) (places []Place) {
	name := text[start:]
	if strings.Trim(name, ".") == "" {
		return nil
	}
	for _, spelt := range slices.Compact([]string{name, percent.Encode(name, isUnreserved)}) {
		for _, at := range copies(data, spelt) {
			back := reachBack(data, at, text, start)
			places = append(places, Place{Span: shape.Span{From: at - back, To: at + len(spelt)}, IsPath: true, Before: text[:start-back], view: view, name: at})
		}
	}
	return places
}

// Meets reports whether two places share a byte.
func (p Place) Meets(other Place) bool {
	return p.view == other.view && p.From <= other.To && other.From <= p.To
}

// longest keeps the longest of those that overlap.
func longest(places []Place) (kept []Place) {
	slices.SortStableFunc(places, func(a, b Place) int { return b.Len() - a.Len() })
	for _, p := range places {
		if len(kept) < mostPlaces && !slices.ContainsFunc(kept, p.Meets) {
			kept = append(kept, p)
		}
	}
	return kept
}

// wordOrBlank also matches an empty value, after its sign.
var wordOrBlank = regexp.MustCompile(`=[\w./:@%+-]*|[\w./:@%+-]{2,}`)

// guess lists words: those after an equals sign first, then those after any other mark, and then those that start a line.
func (s *Subject) guess(started string) (guesses []Place) {
	for i, view := range s.Views {
		for _, w := range wordOrBlank.FindAllIndex(view.Data, mostWords) {
			if view.Data[w[0]] == '=' {
				w[0]++
			}
			guesses = append(guesses, Place{Span: shape.Span{From: w[0], To: w[1]}, IsGuess: true, Before: started, view: i})
		}
	}
	rank := func(p Place) int {
		switch data := s.Views[p.view].Data; {
		case p.From == 0 || data[p.From-1] == '\n':
			return 2
		case data[p.From-1] != '=':
			return 1
		}
		return 0
	}
	slices.SortStableFunc(guesses, func(a, b Place) int { return cmp.Compare(rank(a), rank(b)) })
	return guesses[:min(len(guesses), mostGuesses)]
}

// arrives reports whether the probe is in a run's commands or paths.
func (p Place) arrives(used exec.Used) bool {
	hasProbe := func(text string) bool { return strings.Contains(text, probe) }
	if p.IsPath {
		return slices.ContainsFunc(used.Paths, hasProbe)
	}
	return slices.ContainsFunc(used.Commands, func(c exec.Command) bool {
		shell, _ := shells.Parse(c.Args)
		return hasProbe(shell.Command)
	})
}
