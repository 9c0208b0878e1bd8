package prepare

import (
	"context"
	"strings"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/places"
)

const (
	// After a traced run the lookout rests for so many times as long: about 3% of
	// a core goes to inputs at large, and up to 20% to those that call another library.
	restFactor, urgentRestFactor = 32, 4
	// queuePoll is how often a lookout at rest sees whether an input is due.
	queuePoll = 50 * time.Millisecond
)

// Lookout tries a running campaign's inputs on the original, to find libraries
// that the target lacks, and code that checks itself. A nil one has nothing to look for.
type Lookout struct {
	t        *Target
	manifest *target.Manifest
	grows    bool     // whether there may be more libraries
	doubted  []string // as by doubtedCode

	mu sync.Mutex
	// doors has the edges that lead to a call of such a library, until an input takes them.
	doors map[uint32]bool
	// The inputs not yet tried: those that were first to take a door, those that took a new edge, and the rest.
	urgent, pioneers, others []string
}

// NewLookout is for one campaign on the target as it is now. Unless compare is set, the rewritten program is trusted.
func (t *Target) NewLookout(compare bool) (*Lookout, error) {
	manifest, err := target.Open(t.TargetDir())
	// With one input file for all, our runs would overwrite the campaign's.
	if err != nil || launch.SharesInput(t.Program) || t.ExecutorName() == executors.Qemu {
		return nil, nil
	}
	l := &Lookout{t: t, manifest: manifest, grows: t.choice != nil && t.choice.CanGrow()}
	if compare && !t.usedByOthers() {
		l.doubted = t.doubtedCode(manifest)
	}
	if l.grows {
		l.doors, err = places.Callers(manifest, t.choice.Doors(rewrittenLibraries(manifest)))
	} else if len(l.doubted) == 0 {
		return nil, nil
	}
	return l, err
}

// Offer is told of each entry of the queue. Any goroutine may call it.
func (l *Lookout) Offer(entry workspace.Entry, hits []exec.Hit) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.doors)
	for _, hit := range hits {
		delete(l.doors, hit.Edge)
	}
	switch {
	case len(l.doors) < before:
		l.urgent = append(l.urgent, entry.Path)
	case entry.NewCov || entry.Orig != "":
		l.pioneers = append(l.pioneers, entry.Path)
	default:
		l.others = append(l.others, entry.Path)
	}
}

// next returns the input that is due after a rest of so many times the last run's
// length, or "". Of each kind it takes the newest, which inherits what its ancestors reach.
func (l *Lookout) next(rested float64) (path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kind := range []struct {
		list *[]string
		rest float64
	}{{&l.urgent, urgentRestFactor}, {&l.pioneers, restFactor}, {&l.others, restFactor}} {
		if last := len(*kind.list) - 1; last >= 0 && rested >= kind.rest {
			path, *kind.list = (*kind.list)[last], (*kind.list)[:last]
			return path
		}
	}
	return ""
}

// Await returns the path of an input that reaches a library that the target lacks,
// or reads a patch, or "" once there is nothing to wait for.
func (l *Lookout) Await(ctx context.Context) string {
	if l == nil {
		return ""
	}
	ticker := time.NewTicker(queuePoll)
	defer ticker.Stop()
	for ended, took := time.Now(), queuePoll; ; {
		select {
		case <-ctx.Done():
			return ""
		case <-ticker.C:
		}
		path := l.next(float64(time.Since(ended)) / float64(took))
		if path == "" {
			continue
		}
		began := time.Now()
		due, err := l.t.readCode(path, l.doubted) != "", error(nil)
		if !due && l.grows {
			due, err = l.t.leadsToLibraries(path, l.manifest)
		}
		if err != nil {
			l.t.Note("no longer looking for libraries that new inputs reach: %v", err)
			return ""
		}
		if due {
			return path
		}
		ended, took = time.Now(), time.Since(began)
	}
}

// leadsToLibraries reports whether, with this input tried, there are libraries that can be taken in now.
func (t *Target) leadsToLibraries(path string, manifest *target.Manifest) (bool, error) {
	input, err := ReadSeed(path)
	if err != nil {
		return false, nil // the user has deleted it
	}
	if err := t.choice.Try(input); err != nil {
		return false, err
	}
	missing, err := t.missingLibraries(manifest)
	if err != nil || len(missing) == 0 {
		return false, err
	}
	if !t.usedByOthers() {
		return true, nil
	}
	t.Note("%s runs uncovered, since other campaigns share the rewritten program; stop them all and resume, to take it in", strings.Join(missing, ", "))
	return false, t.Save()
}

// TakeIn rewrites the program as is called for by what a Lookout has found
// through the input at path. No campaign may be using the target.
func (t *Target) TakeIn(path string, compare bool) error {
	if compare {
		if err := t.spareReadCode(path); err != nil {
			return err
		}
	}
	if err := t.Prepare(); err != nil {
		return err
	}
	if compare {
		if err := t.verify([]string{path}); err != nil {
			return err
		}
	}
	t.tellCoverage()
	return t.Save()
}
