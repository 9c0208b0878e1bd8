// Package inject holds the runtime that the rewriter embeds in every module,
// and reads blobs: freestanding code that runs at any page-aligned address.
package inject

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"sync"

	"spotfuzz/internal/target/abi"
)

//go:generate go run spotfuzz/internal/dev/cbuild blob runtime.elf c/*.c c/*.S -fasynchronous-unwind-tables

//go:embed runtime.elf
var runtimeELF []byte

// Blob is code that needs no relocation.
type Blob struct {
	// Text is the code and its constants. It is placed page-aligned, readable and executable.
	Text []byte
	// The zeroed, writable bss starts BSSOffset bytes after Text does, on a page boundary.
	BSSOffset, BSSSize int
	// Frames is the offset of the .eh_frame that ends Text, or len(Text) if there is none.
	Frames int
	// Symbols has the offset of each symbol from the start of Text.
	Symbols map[string]int
}

// Runtime returns the injected runtime. Its symbols include abi's Sym names.
var Runtime = Embedded(runtimeELF)

// Embedded loads a blob of our own when it is first needed. Callers share it, and must not change it.
func Embedded(object []byte) func() Blob {
	return sync.OnceValue(func() Blob {
		blob, err := Load(object)
		if err != nil {
			panic(err) // every test of the rewriter loads it
		}
		return blob
	})
}

// ID identifies the runtime, so that builds which hold another can be told apart.
var ID = sync.OnceValue(func() string {
	sum := sha256.Sum256(slices.Concat(runtimeELF, checkerELF, CheckerLibrary))
	return fmt.Sprintf("%x", sum[:8])
})

// Load reads a blob that cbuild made, or the agent, which runs only at abi.AgentBase.
func Load(object []byte) (Blob, error) {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return Blob{}, err
	}
	text := file.Section(".text")
	if text == nil {
		return Blob{}, errors.New("the blob has no code")
	}
	blob := Blob{Symbols: map[string]int{}}
	if blob.Text, err = text.Data(); err != nil {
		return Blob{}, err
	}
	blob.Frames = len(blob.Text)
	if frames := file.Section(".eh_frame"); frames != nil {
		data, err := frames.Data()
		if err != nil {
			return Blob{}, err
		}
		blob.Frames = int(frames.Addr - text.Addr)
		blob.Text = slices.Concat(blob.Text, make([]byte, blob.Frames-len(blob.Text)), data)
	}
	blob.BSSOffset = (len(blob.Text) + abi.PageSize - 1) &^ (abi.PageSize - 1)
	if bss := file.Section(".bss"); bss != nil {
		blob.BSSOffset, blob.BSSSize = int(bss.Addr-text.Addr), int(bss.Size)
	}
	symbols, err := file.Symbols()
	if err != nil {
		return Blob{}, err
	}
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_ABS {
			blob.Symbols[symbol.Name] = int(symbol.Value - text.Addr)
		}
	}
	return blob, nil
}
