package target

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"sort"

	"github.com/google/renameio/v2"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
)

// Table describes the code of one module. Addresses are the ELF file's own: add
// the load bias for a running process.
type Table struct {
	Functions []Function // in address order
	Blocks    []Block    // in address order
	Edges     []Edge     // by index within the module
}

// Function is a run of moved blocks.
type Function struct {
	Addr uint64
	Size uint32
	Name string // as in the symbol table; empty where unknown
}

// Block is a basic block of the original. A call ends its block.
type Block struct {
	Addr     uint64
	Size     uint32
	Function uint32 // index into Table.Functions
	// Proven is set if the block is certainly code, so a breakpoint there is safe.
	Proven bool
	// Moved is where each build's copy starts; every path into the block passes it.
	Moved [abi.Builds]uint64
	// Checked is the same for the checked build.
	Checked uint64
}

// In is where the block's copy is in a build.
func (b *Block) In(build abi.Build) *uint64 {
	if build == abi.Checked {
		return &b.Checked
	}
	return &b.Moved[build]
}

// EdgeKind says how control passes along an edge.
type EdgeKind uint8

// The kinds of edge.
const (
	Entry    EdgeKind = iota // from an unknown place: an indirect call or jump, another module, the unwinder
	Taken                    // a conditional branch that is taken
	NotTaken                 // a conditional branch that is not
	Jump                     // an unconditional jump, or falling into the next block
	Case                     // through a jump table
	Call                     // a direct call
	Return                   // from a call to the instruction after it
	Cell                     // no edge, but a counter for one value that a block reads from a table
)

// Outside is the From of an Entry edge.
const Outside = ^uint32(0)

// Edge is a transfer of control between two blocks, named by index into Table.Blocks.
type Edge struct {
	From, To uint32
	Kind     EdgeKind
}

// IsBranch reports whether a block has a choice of taking the edge.
func (e Edge) IsBranch() bool { return e.Kind == Taken || e.Kind == NotTaken || e.Kind == Case }

// IsTransfer reports whether control passes along the edge.
func (e Edge) IsTransfer() bool { return e.Kind != Cell }

// BlockAt returns the index of the block that holds an original address.
func (t *Table) BlockAt(addr uint64) (int, bool) {
	i := sort.Search(len(t.Blocks), func(i int) bool { return t.Blocks[i].Addr > addr }) - 1
	return i, i >= 0 && addr-t.Blocks[i].Addr < uint64(t.Blocks[i].Size)
}

// Table reads the table of one module.
func (m *Manifest) Table(module int) (*Table, error) {
	data, err := os.ReadFile(m.tablePath(module))
	if err != nil {
		return nil, err
	}
	t := new(Table)
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(t); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); rewrite the program again", m.tablePath(module), err)
	}
	return t, nil
}

// SaveTable writes the table of one module.
func (m *Manifest) SaveTable(module int, t *Table) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(t); err != nil {
		return err
	}
	return renameio.WriteFile(m.tablePath(module), data.Bytes(), 0o644)
}

func (m *Manifest) tablePath(module int) string {
	return filepath.Join(m.Dir, MetaDir, fmt.Sprintf("edges-%d.gob", module))
}

// LinkedIn is Linked as one build has it.
func (m *Manifest) LinkedIn(build abi.Build) (failure.Linked, error) {
	if len(m.Linked.Functions) == 0 {
		return m.Linked, nil
	}
	table, err := m.Table(0)
	if err != nil {
		return failure.Linked{}, err
	}
	moved := failure.Linked{Functions: map[string]uint64{}, IsGlibcs: m.Linked.IsGlibcs && build != abi.Checked}
	for call, addr := range m.Linked.Functions {
		if block, found := table.BlockAt(addr); found {
			moved.Functions[call] = *table.Blocks[block].In(build)
		}
	}
	if block, found := table.BlockAt(m.Linked.Main); found {
		moved.Main = *table.Blocks[block].In(build)
	}
	return moved, nil
}
