package campaign

import (
	"context"
	"os"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

const (
	pollInterval = 5 * time.Second
	// pollBytes bounds the memory that one poll of the peers takes.
	pollBytes = 8 << 20
)

// inbox carries outside inputs to whichever worker is next free.
type inbox chan []Import

// listen passes on a source's inputs, once ready is closed or if it is nil.
func (in inbox) listen(ctx context.Context, source Source, ready <-chan struct{}) {
	if ready != nil && !await(ctx, ready) {
		return
	}
	for {
		// After a poll that gave something, more may be waiting.
		imports, wait := source.Poll(), pollInterval
		if len(imports) > 0 {
			select {
			case in <- imports:
				wait = pollInterval / 10
			case <-ctx.Done():
			}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// meetPeers takes what the workspace's other instances have, and then keeps listening to them.
func (in inbox) meetPeers(ctx context.Context, self workspace.Instance, b *batch) error {
	p := &peers{self: self, read: map[string]peerState{}}
	if err := tryImports(b, p.Poll()); err != nil {
		return err
	}
	go in.listen(ctx, p, nil)
	return nil
}

// syncStage tries the outside inputs that are waiting.
type syncStage struct {
	inbox inbox
	batch *batch
}

func newSyncStage(w *worker) stage { return &syncStage{w.inbox, w.batch} }

func (s *syncStage) run(*turn) error {
	select {
	case imports := <-s.inbox:
		return tryImports(s.batch, imports)
	default:
		return nil
	}
}

func tryImports(b *batch, imports []Import) error {
	for len(imports) > 0 {
		from := origin{peer: imports[0].Peer}
		b.reset(batchInputs, 0)
		for ; len(imports) > 0 && imports[0].Peer == from.peer && !b.full(); imports = imports[1:] {
			b.add(imports[0].Data, 0)
		}
		if _, err := b.try(from); err != nil {
			return err
		}
	}
	return nil
}

// peers is the Source of the other instances in the workspace, AFL++'s too. What
// cannot be read now is tried again at the next poll.
type peers struct {
	self workspace.Instance
	read map[string]peerState
}

type peerState struct {
	next int // id
	// settled is the time of the queue's last change, once all before it has been read.
	settled time.Time
}

func (p *peers) Poll() []Import {
	instances, _ := p.self.Peers()
	var imports []Import
	for _, in := range instances {
		imports = append(imports, p.pollOne(in, pollBytes/len(instances))...)
	}
	return imports
}

func (p *peers) pollOne(in workspace.Instance, room int) (imports []Import) {
	state := p.read[in.Name]
	defer func() { p.read[in.Name] = state }()
	info, err := os.Stat(in.Path(workspace.Queue))
	if err != nil || info.ModTime().Equal(state.settled) {
		return nil
	}
	// A change within the same tick of the file system's clock would not show.
	quiet := time.Since(info.ModTime()) > time.Second
	entries, err := in.Entries(workspace.Queue)
	if err != nil {
		return nil
	}
	for i, e := range entries {
		if e.ID < state.next || e.Peer == p.self.Name {
			continue
		}
		data, _, err := corpus.ReadInput(nil, e.Path, exec.MaxLongInput)
		// AFL++ creates a file and then fills it.
		if room <= 0 || len(data) == 0 && i == len(entries)-1 {
			return imports
		}
		state.next, room = e.ID+1, room-cap(data)
		if err == nil && len(data) > 0 {
			imports = append(imports, Import{in.Name, data})
		}
	}
	if quiet {
		state.settled = info.ModTime()
	}
	return imports
}
