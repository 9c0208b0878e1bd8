package near

import (
	"math"
	"math/rand/v2"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/cost"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Lab runs the inputs that are made of a seed, and deals with their crashes.
type Lab interface {
	// Measure returns extents that last until its next call. Focus is as in exec.Request.
	Measure(seed *finds.Seed, in input.Input, focus abi.Extent) (exec.Status, []abi.Extent, error)
	// Time is as in cost.Lab.
	Time(seed *finds.Seed, in input.Input, limit time.Duration) (cost.Run, error)
}

// Search is one worker's.
type Search struct {
	Lab Lab
	// Pumps makes them, and has the form and the longest length of an input.
	Pumps *cost.Search
	Rand  *rand.Rand
	// OnlyRepeats is for a Lab whose extents are counts.
	OnlyRepeats bool
	// Strides counts the times that a goal has lost another eighth of its room, for its owner to take.
	Strides int

	tools   shape.Tools
	tracks  map[end]*track
	holders []cost.Site // the inputs of the last few records
	descent *descent    // the one that is under way, if any
}

// end is the top or the bottom of all that a site touches.
type end struct {
	site     uint64
	isBottom bool
}

// goal is an end, in the blocks of one size.
type goal struct {
	end
	size int64
}

// room is how far the goal's access is from overflowing. If the size is not known, only its changes mean anything.
func (g goal) room(e abi.Extent) int64 {
	if g.isBottom {
		return e.Low
	}
	return e.Size - e.High
}

// rooms has those of one run.
type rooms map[goal]int64

func goalsOf(e abi.Extent) [2]goal {
	return [2]goal{{end{e.Site, false}, e.Size}, {end{e.Site, true}, e.Size}}
}

// track is what has come of following one end.
type track struct {
	growths            float64
	recounts, descents int
	// least is the least room that has been left, and mark that at the last stride.
	least, mark int64
}

func (s *Search) track(g goal) *track {
	if s.tracks == nil {
		s.tracks = map[end]*track{}
	}
	if s.tracks[g.end] == nil {
		s.tracks[g.end] = &track{least: math.MaxInt64, mark: math.MaxInt64}
	}
	return s.tracks[g.end]
}

// isDue gives ever fewer tries. Most accesses are checked, but another input may get round the check.
func (s *Search) isDue(tries float64) bool { return s.Rand.Float64()*(1+tries*tries) < 1 }

func (s *Search) noteRoom(g goal, room int64) {
	if t := s.track(g); room < t.mark-max(t.mark, -t.mark)/8 {
		t.mark, s.Strides = room, s.Strides+1
	}
}

// record notes the room that an input which was made of a site leaves. If that is the least yet, the goal is fresh again.
func (s *Search) record(g goal, room int64, from cost.Site, in input.Input) {
	const mostHolders, longestHolder = 16, 64 << 10
	t := s.track(g)
	if room >= t.least {
		return
	}
	t.least = room
	s.noteRoom(g, room)
	if g.size == 0 || room == 0 || len(in.Parts) != len(from.Input.Parts) || s.Pumps.Form.Size(in) > longestHolder {
		return
	}
	t.growths, t.descents = t.growths/2, t.descents/2
	from.Shape = s.tools.Open(from.Input.Parts[from.Part].Data, from.Shape).Inherit(in.Parts[from.Part].Data)
	from.Input, from.Before = in, nil
	s.holders = append(s.holders[max(len(s.holders)+1-mostHolders, 0):], from)
}

// IsBusy reports whether the next steps are those of a descent, which needs no site.
func (s *Search) IsBusy() bool { return s.descent != nil }

// IsSumming reports whether that descent has gained from many bytes.
func (s *Search) IsSumming() bool { return s.IsBusy() && s.descent.isSumming() }

// Explore tries a few changes at a site, or at a record's input, and follows those that tell.
func (s *Search) Explore(site cost.Site) error {
	const changes = 12 // so that measuring the input itself costs little
	if len(s.holders) > 0 && s.Rand.IntN(4) == 0 {
		site = s.holders[s.Rand.IntN(len(s.holders))]
	}
	status, extents, err := s.Lab.Measure(site.Seed, site.Input, abi.Extent{})
	if err != nil || status != exec.Exited || len(site.Open(&s.tools).Data) == 0 {
		return err
	}
	before := make(rooms, len(extents))
	for _, e := range extents {
		for _, g := range goalsOf(e) {
			if room := g.room(e); room > 0 || g.size == 0 {
				before[g] = room
			}
		}
	}
	for i := 0; err == nil && i < changes && !s.IsBusy(); i++ {
		if s.OnlyRepeats || i%3 > 0 {
			err = s.tryPump(site, before)
		} else {
			err = s.tryBytes(site, before)
		}
	}
	return err
}
