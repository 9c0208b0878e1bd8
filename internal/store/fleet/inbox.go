package fleet

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// PeerName is what an import's file name gives as its origin.
	PeerName = "s3"
	// pollInputs bounds the memory of one poll, at 128 MiB unless -G is raised.
	pollInputs = 128
	// maxMisses is how often an input may be missing or damaged before it is
	// given up. A store that has just restarted may deny having one.
	maxMisses = 20
)

// inbox holds the hashes of the inputs that are still to be fetched.
type inbox struct {
	mu     sync.Mutex
	seen   map[string]bool // true for inputs that are here, false for wanted ones
	wanted []wish
}

type wish struct {
	hash   string
	misses int
}

func (in *inbox) have(hash string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.seen[hash] = true
}

func (in *inbox) want(hash string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if _, known := in.seen[hash]; !known {
		in.seen[hash] = false
		in.wanted = append(in.wanted, wish{hash: hash})
	}
}

func (in *inbox) take() (wishes []wish) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for ; len(in.wanted) > 0 && len(wishes) < pollInputs; in.wanted = in.wanted[1:] {
		if !in.seen[in.wanted[0].hash] {
			wishes = append(wishes, in.wanted[0])
		}
	}
	return wishes
}

// Poll fetches inputs that others have found.
func (s *Syncer) Poll() (imports [][]byte) {
	in := &s.inbox
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(parallelRequests)
	for _, w := range in.take() {
		group.Go(func() error {
			data, err := s.bucket.get(ctx, inputsDir+w.hash)
			in.mu.Lock()
			defer in.mu.Unlock()
			switch {
			case err == nil && hashOf(data) == w.hash:
				imports = append(imports, data)
				return nil
			case err == nil || errors.Is(err, errUnusable):
				w.misses, err = w.misses+1, nil
			}
			if w.misses < maxMisses {
				in.wanted = append(in.wanted, w)
			}
			return err
		})
	}
	_ = group.Wait() // the rounds report an outage
	return imports
}
