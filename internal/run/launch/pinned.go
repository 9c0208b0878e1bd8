package launch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"spotfuzz/internal/binary/elfimage"
)

// Pins remember some files, so that what one program did is not judged on another.
type Pins struct {
	mu   sync.Mutex
	pins []pin
}

type pin struct {
	path, sum string
	info      os.FileInfo // from when sum was last confirmed
}

// Pin takes each file's Sum by its path, and fails if a file has changed already.
func Pin(sums map[string]string) (*Pins, error) {
	p := new(Pins)
	for path, sum := range sums {
		p.pins = append(p.pins, pin{path: path, sum: sum})
	}
	return p, p.Check()
}

// Sum is the SHA-256 of a program or a library, in hexadecimal.
func Sum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	// The rewriter refuses a larger file, and should be quick to say so.
	_, err = io.Copy(hash, io.LimitReader(file, elfimage.MaxSpan))
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// Check fails if a file is gone or has other contents. It reads only those that look different.
func (p *Pins) Check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, old := range p.pins {
		info, err := os.Stat(old.path)
		if err == nil && os.SameFile(info, old.info) && changeTime(info) == changeTime(old.info) {
			continue
		}
		if sum, _ := Sum(old.path); err != nil || sum != old.sum {
			return fmt.Errorf("%s was replaced or removed during the campaign; all that was found is kept, and `spotfuzz fuzz` goes on with what is there now", old.path)
		}
		p.pins[i].info = info
	}
	return nil
}

// Await returns Check's first error, or nil when ctx ends.
func (p *Pins) Await(ctx context.Context) error {
	ticker := time.NewTicker(time.Second / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if err := p.Check(); err != nil {
				return err
			}
		}
	}
}

// changeTime, unlike the time of modification, cannot be set back.
func changeTime(info os.FileInfo) syscall.Timespec { return info.Sys().(*syscall.Stat_t).Ctim }
