package launch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
)

// ErrReplaced is wrapped by the error for a file that has changed since Pin.
var ErrReplaced = errors.New("has changed since the campaign began")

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
			return fmt.Errorf("%s %w", old.path, ErrReplaced)
		}
		p.pins[i] = now
	}
	return nil
}

// changeTime, unlike the time of modification, cannot be set back.
func changeTime(info os.FileInfo) syscall.Timespec { return info.Sys().(*syscall.Stat_t).Ctim }
