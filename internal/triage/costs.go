package triage

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/triage/unwind"
)

// The kinds of cost.
const (
	TimeCost   = "time"
	MemoryCost = "memory"
)

// Series is what a campaign takes for a cost: inputs that repeat something ever more often.
type Series struct {
	Files   []string
	Repeats []int
	// Exponent is the campaign's, and Counted says that it was fitted on exact counts.
	Exponent float64
	Counted  bool
	// Edges do the work, the hottest first. Their ids are those of Target.
	Edges  []uint32
	Target string
}

// explains reports whether another series does its work in the same loop.
func (s Series) explains(other Series) bool {
	return s.Target == other.Target && len(other.Edges) > 0 && slices.Contains(s.Edges, other.Edges[0])
}

// Point is what one input has cost the original program.
type Point struct {
	Size    int     `json:"size"`
	Seconds float64 `json:"seconds"`
	Memory  int64   `json:"memory"`
	// Capped is set if the run was ended there.
	Capped bool `json:"capped,omitempty"`

	repeats int
}

// Cost is work that grows faster than the input, as the original program has shown it.
type Cost struct {
	// ID is the same for all costs of one kind in one loop.
	ID       string  `json:"id"`
	Kind     string  `json:"kind"`
	Exponent float64 `json:"exponent"`
	// Exponential is set if the exponent itself keeps rising.
	Exponential bool `json:"exponential"`
	// Site is the head of the loop that does the work, or else the start of its function.
	Site    Frame  `json:"site"`
	Heading string `json:"title"`
	// Input is that of the last of the Points.
	Input  string  `json:"input"`
	Points []Point `json:"points"`
	Invocation
	Exported string `json:"exported,omitempty"`

	smallest string // the input of the first point
}

// Last is the point of the cost's input.
func (c *Cost) Last() Point { return c.Points[len(c.Points)-1] }

// Of is the point's cost of one kind, in seconds or bytes.
func (p Point) Of(kind string) float64 {
	if kind == MemoryCost {
		return float64(p.Memory)
	}
	return p.Seconds
}

// A measure says how much of one kind of cost is noise, how much is a finding, and how much needs no larger input.
var measures = []struct {
	kind                 string
	noise, least, plenty float64
}{{MemoryCost, 2 << 20, 256 << 20, 400 << 20}, {TimeCost, 0.02, 1, 1.5}}

const (
	// longestCost is the processor time, in seconds, at which a run is ended.
	longestCost = 5
	// steep allows a square's times, at two sizes, to be a third off. Sorting stays below it.
	steep = 1.4
	// flat is the exponent past the most that a program reads.
	flat = 0.3
	// explosive is an exponent that no nest of loops has.
	explosive = 6
)

// Costs runs each series on the original program. It returns the costs that this bears out, the steepest for each cause.
func (x *Examiner) Costs(all []Series, done func()) ([]Cost, error) {
	costs := []Cost{}
	var borneOut []Series
	for _, s := range slices.SortedStableFunc(slices.Values(all), func(a, b Series) int { return cmp.Compare(b.Exponent, a.Exponent) }) {
		if slices.ContainsFunc(borneOut, func(steeper Series) bool { return steeper.explains(s) }) {
			done()
			continue
		}
		c, err := x.bearOut(s)
		if err != nil {
			return nil, err
		}
		if done(); c != nil && !slices.ContainsFunc(costs, func(other Cost) bool { return other.ID == c.ID }) {
			costs, borneOut = append(costs, *c), append(borneOut, s)
		}
	}
	return costs, nil
}

// bearOut returns nil if no input is both costly and much more so than the one before.
func (x *Examiner) bearOut(s Series) (found *Cost, _ error) {
	var points []Point
	var meters []*meter
	for i, file := range s.Files {
		input, err := ReadFile(file)
		if err != nil {
			return nil, err
		}
		m := &meter{limit: longestCost, lookFrom: longestCost}
		if i > 0 && x.emulated == nil {
			m.lookFrom = points[0].Seconds // past start-up
		}
		if err := x.meter(input, m); err != nil {
			return nil, err
		}
		p := Point{Size: len(input), Seconds: roundSeconds(m.seconds), Memory: m.memory, Capped: !m.hasEnded(), repeats: s.Repeats[i]}
		points, meters = append(points, p), append(meters, m)
		c, isPlenty := judgeCost(points)
		// What doubles in steps may pause between two inputs.
		if found != nil && (c == nil || c.Exponent < found.Exponent/2) {
			break
		}
		if found = c; isPlenty || p.Capped {
			break
		}
	}
	if found == nil {
		return nil, nil
	}
	last := len(found.Points) - 1
	if found.Input, found.smallest = s.Files[last], s.Files[0]; s.Counted && found.Kind == TimeCost {
		found.Exponent = s.Exponent
	}
	return found, x.describeCost(found, meters[last])
}

// judgeCost looks at the last of some points. isPlenty says that no later one could add much.
func judgeCost(points []Point) (_ *Cost, isPlenty bool) {
	last := len(points) - 1
	for _, m := range measures {
		into := func(i int) float64 {
			if i < 2 {
				return 0
			}
			over := func(p Point) float64 { return max(p.Of(m.kind)-points[0].Of(m.kind), m.noise) }
			return math.Log(over(points[i])/over(points[i-1])) / math.Log(float64(points[i].repeats)/float64(points[i-1].repeats))
		}
		at, exponent := last, into(last)
		switch {
		case points[last].Capped: // it would have cost more
			exponent = max(exponent, into(last-1))
		case exponent < flat && last > 0: // the point before was cut short too, by the most that the program reads
			at, exponent = last-1, max(into(last-1), into(last-2))
		}
		if cost := points[at].Of(m.kind) - points[0].Of(m.kind); cost >= m.least && exponent >= steep {
			return &Cost{Kind: m.kind, Exponent: exponent, Points: points[:at+1]}, cost >= m.plenty || at < last
		}
	}
	return nil, false
}

// describeCost takes the run of the cost's input.
func (x *Examiner) describeCost(c *Cost, m *meter) error {
	input, err := ReadFile(c.Input)
	if err != nil {
		return err
	}
	const longestWait = 0.5
	start := c.Points[0].Seconds
	if err := x.addGuestStacks(input, m, start+min((m.seconds-start)/2, longestWait)); err != nil {
		return err
	}
	// Where messages or records take a share of the time too, most stacks have only the main loop in common.
	const majority = 0.6
	if loop, found := unwind.Loop(m.stacks[len(m.stacks)/4:], majority); found {
		c.Site = placeOf(loop)
	}
	sum := sha256.Sum256(fmt.Append(nil, c.Kind, "\x00", c.Site.Module, "\x00", c.Site.Address))
	c.ID, c.Invocation = fmt.Sprintf("%x", sum[:4]), x.invocation(input)
	c.Exponent, c.Exponential = math.Round(10*c.Exponent)/10, c.Exponent > explosive
	c.Heading = fmt.Sprintf("%s grows as size^%.1f at %s", c.Kind, c.Exponent, c.Site)
	if c.Exponential {
		c.Heading = fmt.Sprintf("%s grows exponentially at %s", c.Kind, c.Site)
	}
	return nil
}

func roundSeconds(seconds float64) float64 { return math.Round(100*seconds) / 100 }

// Takes says what an input has cost.
func (c *Cost) Takes(p Point) string {
	text := fmt.Sprintf("%.2f s", p.Seconds)
	if c.Kind == MemoryCost {
		text = humanize.IBytes(uint64(p.Memory))
	}
	if p.Capped {
		return "over " + text
	}
	return text
}

// Text describes the cost for a terminal, with a bar for each size.
func (c *Cost) Text() string {
	const widest = 40
	var l lines
	label := "original"
	for _, p := range c.Points {
		bar := strings.Repeat("#", int(min(widest*p.Of(c.Kind)/c.Last().Of(c.Kind), widest)))
		l.add(label, "%s", strings.TrimRight(fmt.Sprintf("%9s bytes %12s %s", humanize.Comma(int64(p.Size)), c.Takes(p), bar), " "))
		label = ""
	}
	l.add("input", "%s", c.Input)
	l.add("command", "%s", c.Command)
	if c.Exported != "" {
		l.add("exported", "%s", c.Exported)
	}
	return fmt.Sprintf("cost %s: %s\n%s", c.ID, safetext.Terminal(c.Heading), l.String())
}
