package places

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// Find resolves a PLACE, as a user types it, to a basic block. With no module
// named, an address is the program's, and a name is looked for in every module.
func Find(manifest *target.Manifest, place string) (module int, _ target.Block, _ error) {
	var modules []string
	for _, m := range manifest.Modules {
		modules = append(modules, spellings(m)...)
	}
	spec, err := symbols.ParsePoint(place, modules...)
	if err != nil {
		return 0, target.Block{}, err
	}
	for i, m := range manifest.Modules {
		if spec.Module != "" && !slices.Contains(spellings(m), spec.Module) {
			continue
		}
		table, err := manifest.Table(i)
		if err != nil {
			return 0, target.Block{}, err
		}
		addr := spec.Start
		if spec.Name != "" {
			found := false
			if addr, found, err = spec.Pick(named(table)); err != nil {
				return 0, target.Block{}, err
			} else if !found {
				continue
			}
		}
		block, ok := table.BlockAt(addr)
		if !ok || !manifest.TablesOnly && table.Blocks[block].Moved[abi.Fast] == 0 {
			return 0, target.Block{}, fmt.Errorf("%s has no rewritten code there; give the address as objdump -d shows it", m.Name)
		}
		return i, table.Blocks[block], nil
	}
	plus := strings.LastIndexByte(spec.Name, '+')
	if spec.Module == "" && plus > 0 && !strings.Contains(spec.Name, "operator+") {
		return 0, target.Block{}, fmt.Errorf("no module named %s was rewritten; add it with --lib", spec.Name[:plus])
	}
	return 0, target.Block{}, errors.New("no rewritten function has that name; give its address, as 0x1234 or MODULE+0x1234")
}

func named(table *target.Table) (functions []symbols.Named) {
	for _, f := range table.Functions {
		functions = append(functions, symbols.Named{Symbol: f.Name, Addr: f.Addr})
	}
	return functions
}

// spellings are the names by which a user may mean a module.
func spellings(m target.Module) []string { return []string{m.Name, filepath.Base(m.Path), m.Path} }
