package abi

// The limits of the comparison log.
const (
	MaxCompares     = 1 << 16
	MaxCompareCalls = 1 << 15
	// CompareBytes is how much of each argument of a call is logged.
	CompareBytes = 64
	// A site is logged only so many times in a run, so that loops leave room for
	// the rest. Calls get more, since one site often walks a table of keywords.
	// So do equal integers, of which a loop over a word may have many before it fails.
	CompareRepeats      = 16
	CompareEqualRepeats = 64
	CompareCallRepeats  = 128
	CompareSiteBits     = 16
)

// CompareLog is the log of the comparison build. The counts may exceed the
// arrays, whose excess is dropped.
type CompareLog struct {
	Count, CallCount uint32
	WantsNames       uint64                      // as exec.Names
	Repeats          [1 << CompareSiteBits]uint8 // by a hash of the site
	Compares         [MaxCompares]Compare
	Calls            [MaxCompareCalls]CompareArgs
}

// Compare is one comparison of numbers, cut to the site's width.
type Compare struct {
	Site, Module uint32
	A, B         uint64
}

// CompareArgs is one call whose first two arguments point at readable memory, or two vectors.
type CompareArgs struct {
	Site, Module uint32
	Length       uint64 // the third argument
	A, B         [CompareBytes]uint8
}

// Kind undoes CompareSite.
func (c *Compare) Kind() CompareKind { return siteKind(c.Site) }

// Kind is CompareCall or CompareVector.
func (c *CompareArgs) Kind() CompareKind { return siteKind(c.Site) }

func siteKind(site uint32) CompareKind { return CompareKind(site>>31<<2 | site>>2&3) }

// Width is the size of the operands in bytes.
func (c *Compare) Width() int { return 1 << (c.Site & 3) }
