package stages

import "spotfuzz/internal/campaign/finds"

// turn is one visit to one seed.
type turn struct {
	*finds.Visit
	subject
	known finds.Knowledge
	// deep is set if the turn keeps some of the parts that the seed has not inherited.
	deep bool
}

// owns reports whether a turn may do the work that is done once to all that is new in a seed.
func (t *turn) owns() bool { return t.Owner && !t.deep }

// recall gives a turn what is known of its seed.
func (t *turn) recall(r *reader) {
	if known := t.seed.Known.Load(); known != nil {
		t.known = *known
	}
	t.views = r.open(t.seed, t.in).views
}

// inheritTurn is inherit for a turn's seed.
func (r *reader) inheritTurn(t *turn) error {
	before := t.seed.Known.Load()
	err := r.inherit(t.seed, t.in)
	if t.seed.Known.Load() != before {
		t.recall(r)
	}
	return err
}

// keepShapes keeps those of the turn's views, for the seed's later turns and its mutants.
func (t *turn) keepShapes() {
	t.known.Shapes = t.shapes()
	t.markDone(0)
}

func (t *turn) markDone(step finds.Steps) {
	t.known.Done |= step
	if t.Owner {
		known := t.known
		if stored := t.seed.Known.Load(); stored != nil {
			known.Done |= stored.Done & finds.Inverted // which is done outside the seed's turns
		}
		t.seed.Known.Store(&known)
	}
}
