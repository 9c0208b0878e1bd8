package abi

// Extent is how far the accesses of one site have gone in a run, in the blocks of one size.
type Extent struct {
	Site uint64
	// Size is 0 for the stack and for global variables, whose bounds are not known.
	Size int64
	// Low is the least offset of a byte that was touched, and High lies just past the greatest.
	Low, High int64
}

// The limits of an ExtentLog. Its table is never more than half full.
const (
	MaxExtents  = 1 << 13
	ExtentSlots = 2 * MaxExtents
)

// ExtentLog is the gauged build's log.
type ExtentLog struct {
	// Focus is as in exec.Request.
	Focus Extent
	// Taken lists the Slots that are in use, which are found by a hash of Site and Size.
	Count uint64
	Taken [MaxExtents]uint32
	Slots [ExtentSlots]Extent
	// Blocks has the offsets of blocks in the arena, by a hash of an address that was lately in each.
	Blocks [1 << 12]uint32
}
