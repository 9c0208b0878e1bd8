package launch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// Replaced is the error for a file that has changed since Pin.
func Replaced(path string) error {
	return fmt.Errorf("%s was replaced or removed during the campaign; all that was found is kept, and `spotfuzz fuzz` goes on with what is there now", path)
}

// Pins remember some files, so that what one program did is not judged on another.
type Pins struct {
	mu   sync.Mutex
	pins []pin
}

type pin struct {
	path string
	info os.FileInfo
	sum  [sha256.Size]byte
}

// Pin notes the files as they are now.
func Pin(paths ...string) (*Pins, error) {
	p := new(Pins)
	for _, path := range paths {
		one, err := pinOf(path)
		if err != nil {
			return nil, err
		}
		p.pins = append(p.pins, one)
	}
	return p, nil
}

func pinOf(path string) (pin, error) {
	file, err := os.Open(path)
	if err != nil {
		return pin{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	hash := sha256.New()
	_, readErr := io.Copy(hash, file)
	return pin{path, info, [sha256.Size]byte(hash.Sum(nil))}, errors.Join(err, readErr)
}

// Check fails if a file is gone or has other contents. It reads only those that look different.
func (p *Pins) Check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, old := range p.pins {
		if info, err := os.Stat(old.path); err == nil && os.SameFile(info, old.info) && changeTime(info) == changeTime(old.info) {
			continue
		}
		now, err := pinOf(old.path)
		if err != nil || now.sum != old.sum {
			return Replaced(old.path)
		}
		p.pins[i] = now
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
