package rewrite

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/rewrite/internal/cfg"
)

// selector is one value of Skip or Only. It picks whole functions.
type selector struct {
	text    string
	module  string // empty for the program or, with a name, for any module
	name    string
	span    elfimage.Range
	matched bool
}

var addressSelector = regexp.MustCompile(`^0[xX]([[:xdigit:]]{1,15})(?:-0[xX]([[:xdigit:]]{1,15}))?$`)

// parseSelector splits off a module only if it is one of these, since "+" also
// occurs in the names of libraries and of C++ operators.
func parseSelector(text string, modules []string) (*selector, error) {
	s := &selector{text: text, name: strings.TrimSpace(text)}
	for _, module := range modules {
		if rest, ok := strings.CutPrefix(s.name, module+"+"); ok {
			s.module, s.name = module, rest
			break
		}
	}
	match := addressSelector.FindStringSubmatch(s.name)
	if match == nil {
		if s.name == "" {
			return nil, fmt.Errorf("%q names no function; give NAME, 0xADDR or 0xADDR-0xADDR", text)
		}
		return s, nil
	}
	s.name = ""
	s.span.Start, _ = strconv.ParseUint(match[1], 16, 64) // the pattern admits only numbers
	if s.span.End = s.span.Start + 1; match[2] != "" {
		s.span.End, _ = strconv.ParseUint(match[2], 16, 64)
	}
	if s.span.End <= s.span.Start {
		return nil, fmt.Errorf("the range %q ends before it starts", text)
	}
	return s, nil
}

func (j *job) parseSelectors() (err error) {
	var names []string
	for _, m := range j.manifest.Modules {
		names = append(names, m.Name)
	}
	parse := func(texts []string) (all []*selector) {
		for _, text := range texts {
			s, parseErr := parseSelector(text, names)
			if all = append(all, s); parseErr != nil {
				err = parseErr
			}
		}
		return all
	}
	j.skip, j.only = parse(j.Skip), parse(j.Only)
	return err
}

// leaves reports whether the options leave a function of the module alone.
func (m *module) leaves(f *cfg.Function) bool {
	skipped, wanted := m.selects(m.skip, f), m.selects(m.only, f)
	return skipped || len(m.only) > 0 && !wanted
}

func (m *module) selects(selectors []*selector, f *cfg.Function) (found bool) {
	for _, s := range selectors {
		switch {
		case s.module != "" && s.module != m.entry().Name:
		case s.name != "" && f.Name != "" && (s.name == f.Name || s.name == demangle.Filter(f.Name, demangle.NoParams)),
			(s.module != "" || m.index == 0) && s.span.Start < f.End && f.Start < s.span.End:
			s.matched, found = true, true
		}
	}
	return found
}

func (j *job) checkSelectors() error {
	for _, s := range slices.Concat(j.skip, j.only) {
		if !s.matched {
			return fmt.Errorf("no function matches %q; give a name from the symbol table, or 0xADDR or MODULE+0xADDR as the file has it", s.text)
		}
	}
	return nil
}
