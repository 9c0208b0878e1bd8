package heapcheck

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
)

// Control is our side of the memory that a checked build shares with whoever runs it.
type Control struct {
	*abi.CheckControl
	// File is for the program to have at abi.CheckFD.
	File *os.File
	// Counters is where the program counts its edges, if they were asked for.
	Counters []byte

	mem     []byte
	quiet   map[uint32]*quietSite
	last    []uint32 // the sites of the last ReadFresh
	extents []abi.Extent
}

// quietSite is a site whose reads of fresh memory are not noted for a while.
type quietSite struct {
	until time.Time // zero once they are noted again
	// reports counts how often they have been.
	reports int
}

// NewControl makes the memory, with room for so many edge counters.
func NewControl(counters int) (*Control, error) {
	fd, err := unix.MemfdCreate("spotfuzz-check", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making memory to share with the checked build: %w", err)
	}
	c := &Control{File: os.NewFile(uintptr(fd), "control"), quiet: map[uint32]*quietSite{}}
	size := int(abi.WindowSize(uint32(unsafe.Sizeof(abi.CheckControl{}))))
	if err = c.File.Truncate(int64(size + counters)); err == nil {
		c.mem, err = unix.Mmap(fd, 0, size+counters, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making memory to share with the checked build: %w", err), c.File.Close())
	}
	c.CheckControl, c.Counters = (*abi.CheckControl)(unsafe.Pointer(&c.mem[0])), c.mem[size:]
	c.Reset()
	return c, nil
}

// Reset forgets all runs and settings.
func (c *Control) Reset() {
	clear(c.mem[:unsafe.Offsetof(abi.CheckControl{}.Log)]) // only the gauged build touches those pages, and it empties them
	clear(c.Counters)
	c.Magic, c.Fill = abi.CheckMagic, abi.CheckFill
	if len(c.Counters) > 0 {
		c.MapOffset = uint64(len(c.mem) - len(c.Counters))
	}
}

// Close frees the memory. A nil Control has none.
func (c *Control) Close() error {
	if c == nil {
		return nil
	}
	return errors.Join(unix.Munmap(c.mem), c.File.Close())
}

// FreshSites lists the sites that have newly read memory which was never written.
func (c *Control) FreshSites() []uint32 {
	if next := c.FreshCount % abi.CheckMaxFresh; c.FreshCount > next { // the list has wrapped around
		return slices.Concat(c.Fresh[next:], c.Fresh[:next])
	}
	return slices.Clone(c.Fresh[:c.FreshCount])
}

func (c *Control) noted(site uint32) *uint8 { return &c.Noted[site>>(32-abi.CheckNotedBits)] }

// Quiet keeps a site from being noted, and from stopping at a canary.
func (c *Control) Quiet(site uint32) { *c.noted(site) = 1 }

// firstPause is how long a site is not reported again. Most reads of uninitialised memory
// copy padding, and come in every run, so each pause is twice the last.
const firstPause = 250 * time.Millisecond

// ReadFresh reports whether a run since the last call has read fresh memory at a site that was not
// quiet, and the fewest times that one of those has been reported before. They then are quiet, for a while.
func (c *Control) ReadFresh() (read bool, before int) {
	now := time.Now()
	for site, q := range c.quiet {
		if !q.until.IsZero() && now.After(q.until) {
			*c.noted(site), q.until = 0, time.Time{}
		}
	}
	if c.FreshCount == 0 {
		return false, 0
	}
	c.last, c.FreshCount, before = c.FreshSites(), 0, math.MaxInt
	for _, site := range c.last {
		if c.quiet[site] == nil {
			c.quiet[site] = new(quietSite)
		}
		q := c.quiet[site]
		before = min(before, q.reports)
		q.until, q.reports = now.Add(firstPause<<q.reports), q.reports+1
	}
	return true, before
}

// Rewatch lets the sites of the last ReadFresh be reported again, so that the caller can find which input of a batch read them.
func (c *Control) Rewatch() {
	for _, site := range c.last {
		*c.noted(site) = 0
		c.quiet[site].reports--
	}
}

// TakeReport returns a number for the place at which an error ended the last run, and forgets it.
// It returns 0 if there was no error, or its place is not known.
func (c *Control) TakeReport() uint64 {
	place := cmp.Or(c.Report.Resume, uint64(c.Report.Site)) // the allocator's library knows only the second
	c.Report.Resume, c.Report.Site = 0, 0
	return place
}

// TakeExtents empties the gauged build's log. They last until the next call.
func (c *Control) TakeExtents() []abi.Extent {
	c.extents = c.extents[:0]
	if c.Gauges == 0 {
		return nil
	}
	for _, i := range c.Log.Taken[:min(c.Log.Count, abi.MaxExtents)] { // the program can spoil all of it
		slot := &c.Log.Slots[i%abi.ExtentSlots]
		c.extents, *slot = append(c.extents, *slot), abi.Extent{}
	}
	c.Log.Count = 0
	return c.extents
}
