// Package support holds the routines that moved code needs in order to behave
// like the original, and builds the tables that they read.
package support

import (
	_ "embed"
	"encoding/binary"
	"math/bits"
	"strings"

	"spotfuzz/internal/target/inject"
)

//go:generate go run spotfuzz/internal/dev/cbuild blob support.elf c/*.c c/*.S -fasynchronous-unwind-tables

//go:embed support.elf
var supportELF []byte

// OriginLink is the name of the link to the original that lies beside each build of a program.
const OriginLink = ".origin"

// Blob returns the routines, whose sources in c say what each does. They have no bss.
var Blob = inject.Embedded(supportELF)

// Config is what the routines read at support_config. Here and in the tables that it
// leads to, an address is an offset from the Config.
type Config struct {
	// Tables has the look-up table for Go code second. The third goes the other way, for where indirect calls return to.
	Tables   [3]Table
	Runs     int64
	RunCount uint64
	Paths    int64
}

// Table locates a look-up table.
type Table struct {
	Slots int64
	Mask  uint64
}

// Slot translates one original address.
type Slot struct{ Original, Landing int32 }

// Run is a stretch of Go code that was copied byte for byte.
type Run struct {
	Moved, Original int32
	Size            uint32
	// Patched is how many of the original's first bytes lie under a patch.
	Patched uint32
}

const slotSize = 8

func hash(original int32) uint64 { return uint64(int64(original)*0x61c88647) >> 24 }

// AppendTable appends a hash table of slots to b, and returns its mask. It is at
// most a quarter full, so that most look-ups end at their first slot.
func AppendTable(b []byte, slots []Slot) ([]byte, uint64) {
	size := 4 << bits.Len(uint(len(slots)))
	mask := uint64(size-1) * slotSize
	// A search does not wrap around, but runs on into spare slots.
	table := make([]Slot, size+len(slots)+1)
	used := size
	for _, s := range slots {
		i := int(hash(s.Original) & mask / slotSize)
		for table[i].Original != 0 {
			i++
		}
		table[i], used = s, max(used, i+1)
	}
	for _, s := range table[:used+1] {
		b = binary.LittleEndian.AppendUint32(b, uint32(s.Original))
		b = binary.LittleEndian.AppendUint32(b, uint32(s.Landing))
	}
	return b, mask
}

// Library is a library that has a rewritten copy under Name.
type Library struct{ Path, Name string }

// AppendPaths appends the original's folder and the libraries to b.
func AppendPaths(b []byte, origin string, libraries []Library) []byte {
	fields := []string{origin}
	for _, l := range libraries {
		fields = append(fields, l.Path, l.Name)
	}
	return append(b, strings.Join(fields, "\x00")+"\x00\x00"...)
}
