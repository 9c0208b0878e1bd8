package stages

import (
	"math/bits"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/shrink"
	"spotfuzz/internal/target/input"
)

// As in AFL, trimming cuts chunks of 1/16 of the input, then 1/32 and so on to 1/1024.
const (
	trimFirstSteps = 16
	trimLastSteps  = 1024
	trimMinChunk   = 4
	// Formats with offsets or lengths lose nothing at any size. Once a pass of
	// this many steps has cut nothing, the finer ones are skipped: 15/16 of the cost.
	trimPatience = 64
	// trimOverdraft bounds the stall that one huge or slow input can cause.
	trimOverdraft = 2 * time.Second
	// A request of the usual size stays whole, since a program that stops at its query may yet go on to its cookies and body.
	usualRequest = 1 << 10
)

// trimStage shortens a seed, once, as far as its path stays the same.
type trimStage struct {
	clock  *ledger.Clock
	batch  *batch
	reader *reader
}

func (s *trimStage) run(t *turn) error {
	if !t.owns() || t.Trimmed {
		return nil
	}
	if t.seed.Trace == 0 { // the executor does not tell paths apart
		t.Trimmed = true
		return nil
	}
	in, err := s.dropParts(t)
	left := s.reader.open(t.seed, in)
	left.kept = t.kept
	for part := t.kept; part < len(in.Parts) && err == nil; part++ {
		if p := in.Parts[part]; p.Kind == input.Request && len(p.Data) <= usualRequest {
			continue
		}
		var spared bool
		if spared, err = s.spares(left, part); !spared && err == nil {
			var data []byte
			data, err = s.shorten(left, part)
			left.in = left.in.With(part, data)
		}
	}
	if err != nil {
		return err
	}
	return s.adopt(t, left.in)
}

func (s *trimStage) dropParts(t *turn) (input.Input, error) {
	behind := func(tail input.Input) input.Input {
		return input.Input{Parts: slices.Concat(t.in.Parts[:t.kept], tail.Parts)}
	}
	tail, err := shrink.DropParts(s.batch.queue.Form, t.tail(), func(tail input.Input) (bool, error) { return s.keeps(t.seed, behind(tail)) })
	return behind(tail), err
}

// spares reports whether a part is one of several files, of which the program takes no notice. Nothing
// would be left of it, and a mutant that gets past the others would then lack a valid one.
func (s *trimStage) spares(on *subject, part int) (bool, error) {
	const longest = 16 << 10 // copying a longer one for each run takes a microsecond or more
	if p := on.in.Parts[part]; s.batch.queue.Form.List || p.Kind.IsSetting() || len(on.in.Parts)-on.in.Settings() < 2 || len(p.Data) > longest {
		return false, nil
	}
	return s.keeps(on.seed, on.in.With(part, nil))
}

func keepsPath(s *finds.Seed, r exec.Result) bool {
	return r.Status == exec.Exited && r.Path == s.Trace && r.Messages == 0
}

// keeps reports whether there was time to run an input, and it takes a seed's path.
func (s *trimStage) keeps(long *finds.Seed, shorter input.Input) (bool, error) {
	if len(shorter.Parts) <= s.batch.shared || !s.clock.MayOverdraw(trimOverdraft) {
		return false, nil
	}
	results, err := s.batch.judge.Try(finds.Origin{Op: "trim", Parent: long, CutAt: s.batch.cutAt}, s.batch.shared, shorter)
	return err == nil && keepsPath(long, results[0]), err
}

// shorten returns what must stay of a part, mended.
func (s *trimStage) shorten(on *subject, part int) (_ []byte, err error) {
	view := on.views[part]
	data, size := slices.Clone(view.Data), 1<<bits.Len(uint(len(view.Data)))
	for chunks := trimFirstSteps; chunks <= trimLastSteps; chunks *= 2 {
		before, chunk := len(data), max(size/chunks, trimMinChunk)
		if data, err = s.pass(on, part, data, chunk); err != nil {
			return nil, err
		}
		if chunk == trimMinChunk || len(data) == before && chunks >= trimPatience {
			break
		}
	}
	if len(data) == len(view.Data) {
		return view.Data, nil
	}
	return view.Mend(data, shape.Follow), nil
}

// pass removes each chunk that can go, but the first, from what is left of a part. It does not mend that.
func (s *trimStage) pass(on *subject, part int, data []byte, chunk int) ([]byte, error) {
	// A message keeps its last bytes too. They mostly end a line, and mutants take their ends from it.
	kept := 0
	if on.in.Parts[part].Kind == input.Message {
		kept = len("\r\n")
	}
	// A cut spoils the rest of its batch, so batches grow only while none succeeds.
	for at, ahead := chunk, 4; at < len(data)-kept && s.clock.MayOverdraw(trimOverdraft); {
		s.batch.reset(ahead, on.seed.RunTime)
		for pos := at; pos < len(data)-kept && !s.batch.full(); pos += chunk {
			a := &s.batch.arena
			shorter := append(append(a.Room(), data[:pos]...), data[min(pos+chunk, len(data)-kept):]...)
			s.batch.add(a.With(on.in, part, a.Keep(on.views[part].Mend(shorter, shape.Follow))), 0)
		}
		results, err := s.batch.try(finds.Origin{Op: "trim", Parent: on.seed})
		if err != nil {
			return nil, err
		}
		same := slices.IndexFunc(results, func(r exec.Result) bool { return keepsPath(on.seed, r) })
		if same < 0 {
			at, ahead = at+len(results)*chunk, 2*len(results)
			continue
		}
		at, ahead = at+same*chunk, 2
		data = slices.Delete(data, at, min(at+chunk, len(data)-kept))
	}
	return data, nil
}

// adopt ends the trimming of a seed. It overwrites the saved input, so it first makes sure that nothing is lost.
func (s *trimStage) adopt(t *turn, in input.Input) error {
	q := s.batch.queue
	if t.Trimmed = true; q.Form.Size(in) >= q.Form.Size(t.in) {
		return nil
	}
	if same, err := s.batch.judge.SameTrace(t.in, in); !same {
		return err
	}
	short := s.reader.open(t.seed, in)
	if t.bequeath(short); short.fields() < t.fields() {
		t.known.Done &^= finds.Learned // some may only have been lost sight of
	}
	t.in, t.views = in, short.views
	t.keepShapes()
	return q.Replace(t.seed, in)
}
