package symbols

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// Find resolves [MODULE+]ADDR or [MODULE+]NAME, as a user types it, to a basic block.
func Find(manifest *target.Manifest, place string) (module int, _ target.Block, _ error) {
	name := ""
	if plus := strings.LastIndexByte(place, '+'); plus >= 0 {
		name, place = place[:plus], place[plus+1:]
	}
	addr, notNumber := strconv.ParseUint(place, 0, 64)
	problem := fmt.Errorf("no module named %s was rewritten; add it with --lib", name)
	for i, m := range manifest.Modules {
		if name != "" && name != m.Name && name != filepath.Base(m.Path) && name != m.Path {
			continue
		}
		table, err := manifest.Table(i)
		if err != nil {
			return 0, target.Block{}, err
		}
		if notNumber != nil {
			at := slices.IndexFunc(table.Functions, func(f target.Function) bool { return f.Name == place })
			if at < 0 {
				problem = errors.New("no rewritten function has that name; give its address, as 0x1234 or MODULE+0x1234")
				continue
			}
			addr = table.Functions[at].Addr
		}
		block, ok := table.BlockAt(addr)
		if !ok || !manifest.TablesOnly && table.Blocks[block].Moved[abi.Fast] == 0 {
			return 0, target.Block{}, fmt.Errorf("%s has no rewritten code there; give the address as objdump -d shows it", m.Name)
		}
		return i, table.Blocks[block], nil
	}
	return 0, target.Block{}, problem
}
