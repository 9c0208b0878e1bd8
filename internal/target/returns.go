package target

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"sort"

	"github.com/google/renameio/v2"
)

// CallReturn leads from a call in a build back to the original. Both
// addresses are counted from the file's first byte.
type CallReturn struct {
	// Moved is where the call returns to.
	Moved uint32
	// Original is the last byte of the original's call, or the start of the instruction that is checked.
	Original uint32
}

// Returns is in the order of Moved.
type Returns []CallReturn

// Original looks a return address up.
func (r Returns) Original(moved uint64) (uint64, bool) {
	i := sort.Search(len(r), func(i int) bool { return uint64(r[i].Moved) >= moved })
	if i == len(r) || uint64(r[i].Moved) != moved {
		return 0, false
	}
	return uint64(r[i].Original), true
}

// Returns reads those of one module.
func (m *Manifest) Returns(module int) (Returns, error) {
	data, err := os.ReadFile(m.returnsPath(module))
	if err != nil {
		return nil, err
	}
	r := make(Returns, len(data)/8)
	for i := range r {
		r[i] = CallReturn{binary.LittleEndian.Uint32(data[8*i:]), binary.LittleEndian.Uint32(data[8*i+4:])}
	}
	return r, nil
}

// Append appends them as files and builds have them.
func (r Returns) Append(data []byte) []byte {
	for _, one := range r {
		data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(data, one.Moved), one.Original)
	}
	return data
}

// SaveReturns writes those of one module's checked build.
func (m *Manifest) SaveReturns(module int, r Returns) error {
	return renameio.WriteFile(m.returnsPath(module), r.Append(nil), 0o644)
}

func (m *Manifest) returnsPath(module int) string {
	return filepath.Join(m.Dir, MetaDir, fmt.Sprintf("returns-%d", module))
}
