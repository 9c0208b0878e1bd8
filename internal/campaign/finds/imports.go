package finds

import (
	"context"
	"os"
	"time"

	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

const (
	pollInterval = 5 * time.Second
	// pollBytes bounds the memory that one poll of the peers takes.
	pollBytes = 8 << 20
)

// Source offers inputs from outside. Poll is called every few seconds, from a
// goroutine of its own, and may block.
type Source interface {
	Poll() []Import
}

// Import is an outside input. It is kept only if it adds something here.
type Import struct {
	Peer string
	Data []byte
}

// Inbox carries outside inputs to whichever worker is next free.
type Inbox chan []Import

// Listen passes on a source's inputs until ctx is done.
func (in Inbox) Listen(ctx context.Context, source Source) {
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

// PeersOf returns the source of an instance's peers.
func PeersOf(self workspace.Instance) Source { return &peers{self: self, read: map[string]peerState{}} }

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
		data, _, err := corpus.ReadInput(nil, e.Path, input.MaxSize)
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
