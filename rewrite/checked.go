package rewrite

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/rewrite/internal/cfg"
	"spotfuzz/rewrite/internal/checks"
)

// planChecks decides whether there is a checked build, and what it hooks.
func (j *job) planChecks() error {
	for _, m := range j.modules {
		m.checks = checks.Analyse(m.graph, m.index == 0)
	}
	j.manifest.Linked = j.modules[0].checks.Linked()
	if j.Allocator != "" {
		pair := strings.Split(j.Allocator, ",")
		if len(pair) != 2 {
			return fmt.Errorf("--allocator takes two functions, as in pool_alloc,pool_free, not %q", j.Allocator)
		}
		for i, rule := range []abi.Rule{abi.RuleOwnAlloc, abi.RuleOwnFree} {
			if err := j.hook(strings.TrimSpace(pair[i]), rule); err != nil {
				return fmt.Errorf("--allocator: %w", err)
			}
		}
	}
	j.manifest.Allocator, j.manifest.Unchecked = j.Allocator, j.modules[0].checks.Unfit()
	j.manifest.Checked = j.manifest.Unchecked == "" && !j.TablesOnly
	return nil
}

// withPosition matches a function and the position of one of its arguments.
var withPosition = regexp.MustCompile(`^(.*):(\d+)$`)

// hook gives the function that text names to the checker's allocator.
func (j *job) hook(text string, rule abi.Rule) error {
	if parts := withPosition.FindStringSubmatch(text); parts != nil {
		position, _ := strconv.Atoi(parts[2]) // too long a number is out of range too
		if position < 1 || position > 6 {
			return fmt.Errorf("the argument's position in %q must be from 1 to 6", text)
		}
		text, rule = parts[1], rule|checks.Argument(position)
	}
	spec, err := symbols.ParsePoint(text, j.moduleNames()...)
	if err != nil {
		return err
	}
	for _, m := range j.modules {
		if spec.Module != m.entry().Name && (spec.Module != "" || spec.Name == "" && m.index > 0) {
			continue
		}
		addr := spec.Start
		for _, s := range m.image.Symbols() {
			if s.Type == elf.STT_FUNC && spec.Names(s.Name) {
				addr = s.Addr
			}
		}
		if b := m.graph.BlockAt(addr); b != cfg.None && m.graph.Functions[m.graph.Blocks[b].Function].Start == addr {
			m.checks.Hooks[addr] = rule
			return nil
		}
	}
	return fmt.Errorf("no rewritten function starts at %q; give a name from the symbol table, or 0xADDR or MODULE+0xADDR as the file has it", text)
}

// needsAllocator reports whether a build of the module loads the checker's library.
func (m *module) needsAllocator(b abi.Build) bool {
	return b == abi.Checked && m.index == 0 && !m.image.IsStatic()
}

func (j *job) writeAllocator() error {
	if !j.manifest.Checked || !j.modules[0].needsAllocator(abi.Checked) {
		return nil
	}
	return os.WriteFile(filepath.Join(j.manifest.LibDir(abi.Checked), abi.CheckLibrary), inject.CheckerLibrary, 0o644)
}
