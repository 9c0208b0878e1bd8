package stages

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// subject is a seed, opened with what is known of the fields of its parts.
type subject struct {
	seed  *finds.Seed
	in    input.Input
	views []*shape.View // one for each part
	// kept is how many parts at its start are to be left alone.
	kept int
	// unread is as in mutate.Editor.
	unread uint64
}

// site is a view within one part of a subject: the nth from the outside, so 0 for the part itself.
// Like views of relatives mostly have the same n.
type site struct {
	part, n int
	view    *shape.View
}

// allParts is the part of the site that has the bytes of all that may change, end to end.
const allParts = -1

// sites lists the parts that may change and the encoded spans within them, the later parts and the outer views first.
func (s *subject) sites() (all []site) {
	for part := len(s.views) - 1; part >= s.kept; part-- {
		views := s.views[part].All()
		for i, view := range slices.Backward(views) {
			all = append(all, site{part, len(views) - 1 - i, view})
		}
	}
	return all
}

// like returns the view that is most like another seed's site.
func (s *subject) like(at site) *shape.View {
	whole := s.views[min(at.part, len(s.views)-1)]
	if at.n == 0 {
		return whole
	}
	all := whole.All()
	return all[max(len(all)-1-at.n, 0)]
}

// tail is the parts that may change.
func (s *subject) tail() input.Input { return input.Input{Parts: s.in.Parts[s.kept:]} }

// fields counts those of the parts themselves.
func (s *subject) fields() (n int) {
	for _, view := range s.views {
		n += len(view.Shape.Fields)
	}
	return n
}

// shapes returns the parts' shapes as they are kept, or nil if nothing is known.
func (s *subject) shapes() (shapes map[uint64]*shape.Shape) {
	for _, view := range s.views {
		if view.Shape.Empty() {
			continue
		}
		if shapes == nil {
			shapes = map[uint64]*shape.Shape{}
		}
		shapes[xxhash.Sum64(view.Data)] = view.Shape
	}
	return shapes
}

// bequeath gives each part of a mutant the shape of the part that it is most like, as
// far as that still holds, since parts are also repeated and reordered.
func (s *subject) bequeath(heir *subject) {
	for _, view := range heir.views {
		model, most := s.views[0], 0
		for i := 0; len(s.views) > 1 && i < len(s.views); i++ {
			if shared := likeness(s.views[i].Data, view.Data); shared > most {
				model, most = s.views[i], shared
			}
		}
		if view.Shape = model.Shape; !model.Shape.Empty() && !bytes.Equal(model.Data, view.Data) {
			view.Shape = model.Inherit(view.Data)
		}
	}
}

// likeness is the share, in hundredths, of the longer one's bytes that both have at the same distance from the start or the end.
func likeness(a, b []byte) int {
	shared := 0
	for i := range a {
		fromEnd := len(b) - len(a) + i
		if i < len(b) && a[i] == b[i] || fromEnd >= 0 && a[i] == b[fromEnd] {
			shared++
		}
	}
	return 100 * shared / max(len(a), len(b), 1)
}

// reader reads and opens seeds, in memory that a worker's stages use in turn. If each kept its own,
// a long seed would be held dozens of times. What a stage leaves here is gone by its next run.
type reader struct {
	queue *finds.Queue
	tools shape.Tools
	// other is for a second seed, and parent for an ancestor or whatever else is needed beside it.
	other, parent corpus.Buffer
}

// open opens a seed's input, or what is left of that, with the shapes that are known for its parts.
func (r *reader) open(s *finds.Seed, in input.Input) *subject {
	opened, known := &subject{seed: s, in: in, kept: in.Commands(), views: make([]*shape.View, len(in.Parts))}, s.Known.Load()
	for i, part := range in.Parts {
		var fields *shape.Shape
		if known != nil && len(known.Shapes) > 0 {
			fields = known.Shapes[xxhash.Sum64(part.Data)]
		}
		opened.views[i] = r.tools.Open(part.Data, fields)
	}
	return opened
}

// recognise gives a subject shapes of its own, with what its bytes alone show.
func (r *reader) recognise(s *subject, how func(*shape.View)) {
	for i, view := range s.views {
		s.views[i] = r.tools.Open(view.Data, view.Shape.Clone())
		how(s.views[i])
	}
}

// whole is the site in which the solver finds an operand in any part, and may replace it by a longer one.
func (r *reader) whole(s *subject) site {
	if len(s.views) == s.kept+1 {
		return site{part: s.kept, view: s.views[s.kept]}
	}
	return site{part: allParts, view: r.tools.Open(s.tail().Flat(nil), nil)}
}

func (r *reader) random(rng *rand.Rand) (*finds.Seed, input.Input, error) {
	return r.queue.ReadRandom(&r.other, rng)
}

// parentOf returns the input that a turn's seed was made from, while the seed is young. It is otherwise empty.
func (r *reader) parentOf(t *turn) (input.Input, error) {
	const youngRuns = 10_000 // so many of a seed's mutants are aimed at what made it new
	if t.seed.Parent == nil || t.EarlierRuns >= youngRuns {
		return input.Input{}, nil
	}
	return r.queue.Read(&r.parent, t.seed.Parent)
}

// inherit gives a seed the shapes of its nearest ancestor that has them from a study, and makes no runs.
// That may come long after the seed's first turn, since nothing is studied during the opening.
func (r *reader) inherit(heir *finds.Seed, in input.Input) error {
	own := heir.Known.Load()
	if own != nil && own.Studied {
		return nil
	}
	for from := heir.Parent; from != nil; from = from.Parent {
		studied := from.Known.Load()
		if studied == nil || !studied.Studied {
			continue
		}
		known := finds.Knowledge{Studied: true}
		if len(studied.Shapes) > 0 {
			model, err := r.queue.Read(&r.parent, from)
			if err != nil {
				return err
			}
			opened := r.open(heir, in)
			r.open(from, model).bequeath(opened)
			known.Shapes = opened.shapes()
		}
		// What was solved without the fields is worth solving again with them.
		if own != nil && known.Shapes == nil {
			known.Done = own.Done
		}
		heir.Known.CompareAndSwap(own, &known)
		return nil
	}
	if heir.Parent != nil {
		heir.Known.CompareAndSwap(nil, new(finds.Knowledge))
	}
	return nil
}
