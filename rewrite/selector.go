package rewrite

import (
	"cmp"
	"fmt"
	"slices"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/rewrite/internal/cfg"
)

// selector is one value of Skip or Only. It picks whole functions.
type selector struct {
	symbols.Spec // with no module, an address is the program's and a name any module's
	text         string
	matched      bool
}

func (j *job) moduleNames() (names []string) {
	for _, m := range j.manifest.Modules {
		names = append(names, m.Name)
	}
	return names
}

func (j *job) parseSelectors() (err error) {
	parse := func(texts []string) (all []*selector) {
		for _, text := range texts {
			spec, parseErr := symbols.ParseSpec(text, j.moduleNames()...)
			all, err = append(all, &selector{Spec: spec, text: text}), cmp.Or(err, parseErr)
		}
		return all
	}
	j.skip, j.only = parse(j.Skip), parse(j.Only)
	return err
}

// leaves reports whether the options leave a function of the module alone.
func (m *module) leaves(f *cfg.Function) bool {
	if m.entry().Driver {
		return true
	}
	skipped, wanted := m.selects(m.skip, f), m.selects(m.only, f)
	return skipped || len(m.only) > 0 && !wanted
}

func (m *module) selects(selectors []*selector, f *cfg.Function) (found bool) {
	for _, s := range selectors {
		switch {
		case s.Module != "" && s.Module != m.entry().Name:
		case s.Names(f.Name), (s.Module != "" || m.index == 0) && s.Overlaps(f.Start, f.End):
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
