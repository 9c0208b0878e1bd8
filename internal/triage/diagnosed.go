package triage

import (
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/target/input"
)

var (
	// diagnosis has the words with which programs refuse a setting, or the memory that it asks for.
	diagnosis = regexp.MustCompile(`(?i)\b(invalid|bad|illegal|wrong|incorrect|malformed|unknown|unrecogni[sz]ed|unsupported|unexpected|usage|must|should|` +
		`expect(s|ed)|requires?|needs?|missing|cannot|can't|could not|unable|not (a|an|allowed|valid|supported|found)|no such|too \w+|out of (range|memory)|` +
		`exceeds?|conflicts?|exclusive|incompatible|bad_alloc|exhausted|(allocation|alloc|malloc) .*failed)\b`)
	// brokenRule is what an assertion or a runtime's own check prints. Nobody meant those to be met.
	brokenRule = regexp.MustCompile(`(?i)assert|\*\*\*|runtime error|sanitizer|\bindex\b|unwrap|_M_|::at\b|::substr|unreachable|internal error|\bbug\b`)
)

// isDiagnosed reports whether the program has ended itself over a bad option or variable, and said so. Its last words
// are then a diagnosis, and either name a setting or come with no data too. Without the settings it does not crash there.
func (x *Examiner) isDiagnosed(stored []byte, found Finding) (bool, error) {
	c, form := found.Crash, x.launcher.Delivery.Form
	if c.Class != Abort && c.Class != ExitCode && c.Class != Panic {
		return false, nil
	}
	varied, rest := splitSettings(form.Parse(nil, stored))
	said := c.lastWords
	if c.Class == Panic {
		said = c.Message
	}
	if len(varied) == 0 || !diagnosis.MatchString(said) || brokenRule.MatchString(said) {
		return false, nil
	}
	repeats := func(parts []input.Part) (bool, error) {
		other, err := x.examine(trial{input: form.Bytes(input.Input{Parts: parts}), quick: true})
		return sameBug(other.Crash, c) && (c.Class == Panic || diagnosis.MatchString(other.Crash.lastWords)), err
	}
	if without, err := repeats(rest); without || err != nil {
		return false, err
	}
	if slices.ContainsFunc(varied, func(p input.Part) bool { return mentions(said, p) }) {
		return true, nil
	}
	return repeats(slices.Concat(varied, form.Of(nil).Parts))
}

// mentions reports whether a text has a setting's name or its value as a word. One character could be anything, but for a letter after its dash.
func mentions(text string, p input.Part) bool {
	name := strings.TrimRight(p.Name, "@= ")
	return slices.ContainsFunc([]string{name, strings.TrimLeft(name, "-"), string(p.Data)}, func(word string) bool {
		pattern, err := regexp.Compile(`(?i)(^|[^\w-])` + regexp.QuoteMeta(word) + `($|\W)`) // a value need not be UTF-8
		return len(word) > 1 && err == nil && pattern.MatchString(text)
	})
}
