package prepare

import (
	"context"
	"strings"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/places"
)

const (
	// After a traced run the lookout rests for this many times as long. So about 3% of a core
	// goes to ordinary inputs, and up to 20% to those that call an uncovered library.
	restFactor, urgentRestFactor = 32, 4
	// queuePoll is how often a resting lookout checks for a waiting input.
	queuePoll = 50 * time.Millisecond
)

// Lookout tries a running campaign's inputs on the original, to find libraries
// that the target lacks, and code that checks itself. A nil one has nothing to look for.
type Lookout struct {
	builds   *Builds
	original Original
	manifest *target.Manifest
	grows    bool     // whether there may be more libraries
	doubted  []string // as by doubtedCode

	mu sync.Mutex
	// doors has the edges that lead to a call of an uncovered library, until an input takes them.
	doors map[uint32]bool
	// The inputs not yet tried: those that were first to take a door, those that took a new edge, and the rest.
	urgent, pioneers, others []string
}

// NewLookout is for one campaign on the target as it is now. Unless compare is set, the rewritten program is trusted.
func (t *Target) NewLookout(compare bool) (_ *Lookout, err error) {
	manifest, choice := t.Builds.manifest(), t.Builds.libraries.choice
	// With one input file for all, our runs would overwrite the campaign's.
	if manifest == nil || launch.SharesInput(t.Program) {
		return nil, nil
	}
	l := &Lookout{builds: t.Builds, original: t.Original, manifest: manifest, grows: choice != nil && choice.CanGrow()}
	if compare && !t.Builds.usedByOthers() {
		l.doubted = t.Builds.doubtedCode()
	}
	if l.grows {
		l.doors, err = places.Callers(manifest, choice.Doors(rewrittenLibraries(manifest)))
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

// next returns the input to try now, or "". The rest so far is given as a multiple of the last run's time.
// The newest input of each kind comes first, since it usually reaches what its ancestors do.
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
		due, err := l.original.codeRead(path, l.doubted...) != "", error(nil)
		if !due && l.grows {
			due, err = l.leadsToLibraries(path)
		}
		if err != nil {
			l.builds.user.Note("no longer looking for libraries that new inputs reach: %v", err)
			return ""
		}
		if due {
			return path
		}
		ended, took = time.Now(), time.Since(began)
	}
}

// leadsToLibraries reports whether, with this input tried, there are libraries that can be taken in now.
func (l *Lookout) leadsToLibraries(path string) (bool, error) {
	b := l.builds
	input, err := readSeed(path)
	if err != nil {
		return false, nil // the user has deleted it
	}
	if err := b.libraries.choice.Try(input); err != nil {
		return false, err
	}
	missing, err := b.libraries.missing(l.manifest)
	if err != nil || len(missing) == 0 {
		return false, err
	}
	if !b.usedByOthers() {
		return true, nil
	}
	b.user.Note("%s runs uncovered, since other campaigns share the rewritten program; stop them all and resume, to take it in", strings.Join(missing, ", "))
	return false, b.w.Save()
}
