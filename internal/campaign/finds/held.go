package finds

import (
	"bytes"
	"sync"

	"spotfuzz/internal/store/corpus"
)

// Each batch borrows from another seed, and reading a file takes as long as several
// runs of a small parser. So short seeds are held in memory, as many as fit.
const longestHeld, mostHeld = 4 << 10, 8 << 20

// held has the bytes of some seeds' files. Any goroutine may use it.
type held struct {
	mu    sync.Mutex
	files map[*Seed][]byte
	size  int
	drops int
}

// read is corpus.ReadInput for a seed's file.
func (h *held) read(dst []byte, s *Seed, limit int) (data []byte, cut bool, err error) {
	h.mu.Lock()
	data, drops := h.files[s], h.drops
	h.mu.Unlock()
	if data != nil {
		return append(dst[:0], data[:min(len(data), limit)]...), len(data) > limit, nil
	}
	data, cut, err = corpus.ReadInput(dst, s.Path, limit)
	h.mu.Lock()
	defer h.mu.Unlock()
	// After a drop, what has just been read may be out of date.
	if err == nil && !cut && len(data) <= longestHeld && h.size+len(data) <= mostHeld && drops == h.drops {
		h.size += len(data) - len(h.files[s])
		h.files[s] = bytes.Clone(data)
	}
	return data, cut, err
}

// drop follows a change to a seed's file.
func (h *held) drop(s *Seed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.size, h.drops = h.size-len(h.files[s]), h.drops+1
	delete(h.files, s)
}
