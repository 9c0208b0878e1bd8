package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"spotfuzz/internal/store/workspace"
)

const (
	viewFile    = "fleet.json"
	viewVersion = 1
	// silence is how long a member may say nothing and still count as running:
	// five of the longest pauses between rounds.
	silence = 5 * longestPause
)

// Member is what one campaign says of itself.
type Member struct {
	// Name is its host and its instance.
	Name    string `json:"name"`
	Program string `json:"program"`
	// Campaign tells apart the campaigns that have the same Name. Resuming keeps it.
	Campaign    string    `json:"campaign"`
	Updated     time.Time `json:"updated"`
	Running     bool      `json:"running"`
	RunSeconds  int       `json:"run_seconds"`
	Execs       uint64    `json:"execs"`
	ExecsPerSec float64   `json:"execs_per_sec"`
	Edges       int       `json:"edges"`
	Corpus      int       `json:"corpus"`
	// Bugs holds those that it found itself.
	Bugs []Bug `json:"bugs"`
	// Logged is the number of its last log object.
	Logged int `json:"logged"`
}

// Bug is a distinct crash.
type Bug struct {
	ID     string `json:"id"`
	Signal int    `json:"signal"`
	// Input is the SHA-256 of an input that shows it.
	Input   string `json:"input"`
	FoundBy string `json:"found_by"`
}

// View is the whole fleet at one moment.
type View struct {
	Version int       `json:"version"`
	URL     string    `json:"url"`
	Read    time.Time `json:"read"`
	Members []Member  `json:"members"`
	Bugs    []Bug     `json:"bugs"`
	// These are sums over the members; the rate is that of the running ones.
	Running     int     `json:"running"`
	Execs       uint64  `json:"execs"`
	ExecsPerSec float64 `json:"execs_per_sec"`
}

// roster holds the latest record of every session, by its name in the store.
type roster map[string]*session

type session struct {
	Member
	etag string
	// These say how far its log has been read.
	logsRead  int
	logMisses int // tries at the next one
	lastLog   string
}

// refresh reads the members that have changed.
func (r roster) refresh(ctx context.Context, b *Bucket) error {
	objects, err := b.list(ctx, membersDir, "")
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, o := range objects {
		if r[o.name] == nil {
			r[o.name] = new(session)
		}
		s := r[o.name]
		if s.etag == o.etag && o.etag != "" {
			continue
		}
		group.Go(func() error {
			data, err := b.get(ctx, membersDir+o.name)
			if err != nil && !errors.Is(err, errUnusable) {
				return err
			}
			// A stray object must not hide the rest of the fleet.
			var member Member
			if json.Unmarshal(data, &member) == nil {
				s.Member, s.etag = member, o.etag
			}
			return nil
		})
	}
	return errors.Join(err, group.Wait())
}

func (r roster) view(url string, now time.Time) *View {
	sessions := slices.SortedFunc(maps.Values(r), func(a, b *session) int {
		return cmp.Or(a.Updated.Compare(b.Updated), cmp.Compare(a.Name, b.Name))
	})
	latest, bugs := map[string]Member{}, map[string]Bug{}
	for _, s := range sessions {
		if s.Name != "" {
			latest[s.Name+" "+s.Campaign] = s.Member
		}
		for _, bug := range s.Bugs {
			if first, known := bugs[bug.ID]; !known || bug.FoundBy < first.FoundBy {
				bugs[bug.ID] = bug
			}
		}
	}
	v := &View{Version: viewVersion, URL: url, Read: now, Members: []Member{}, Bugs: []Bug{}}
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		m := latest[key]
		if m.Running = m.Running && now.Sub(m.Updated) < silence; m.Running {
			v.Running++
			v.ExecsPerSec += m.ExecsPerSec
		}
		v.Execs += m.Execs
		v.Members = append(v.Members, m)
	}
	for _, id := range slices.Sorted(maps.Keys(bugs)) {
		v.Bugs = append(v.Bugs, bugs[id])
	}
	return v
}

// View reads the fleet as it is now.
func (b *Bucket) View(ctx context.Context) (*View, error) {
	r := roster{}
	if err := r.refresh(ctx, b); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", b.url, err)
	}
	return r.view(b.url, time.Now()), nil
}

// LastView returns the fleet as one of the instances last saw it, or nil if none has synced.
func LastView(instances []workspace.Instance) (last *View, err error) {
	for _, in := range instances {
		path := filepath.Join(in.Dir, viewFile)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		v := new(View)
		if json.Unmarshal(data, v) != nil || v.Version != viewVersion {
			return nil, fmt.Errorf("%s is damaged or of another format; delete it, and the next sync writes it again", path)
		}
		if last == nil || v.Read.After(last.Read) {
			last = v
		}
	}
	return last, nil
}
