package finds

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/target/places"
	"spotfuzz/sched"
)

// Goal is a place in the program that the campaign is steered toward.
type Goal struct {
	Name string
	// Locate is called as a campaign is made, since edge ids change when a library is taken in.
	Locate func() (Route, error)
	Route
}

// Route is where a goal lies among the target's edges.
type Route struct {
	// Distances has, for each edge from FirstEdge on, the fewest branches that a run with that edge has still to pass.
	FirstEdge uint32
	Distances []uint16
	// Reaches reports whether a saved input comes to the place.
	Reaches func(path string) (bool, error)
}

func (g *Route) distance(hits []exec.Hit) uint16 {
	nearest := places.Far
	for _, hit := range hits {
		if index := hit.Edge - g.FirstEdge; int(index) < len(g.Distances) {
			nearest = min(nearest, g.Distances[index])
		}
	}
	return nearest
}

// aimedRuns is the energy of a turn that goes to a seed for being near: about twice an ordinary one's.
const aimedRuns = 512

// aim gives every other turn to the seeds nearest the goal. Any goroutine may use it, and a nil one does nothing.
type aim struct {
	*Goal
	notef stats.Notifier

	mu sync.Mutex
	// near has an entry for each seed, in the queue's order.
	near      []nearSeed
	turns     int
	unchecked []string // inputs that may have arrived
	arrived   atomic.Bool
}

type nearSeed struct {
	distance uint16
	turns    uint // that it has had for being near
}

func newAim(goal *Goal, notef stats.Notifier) *aim {
	if goal == nil {
		return nil
	}
	return &aim{Goal: goal, notef: notef}
}

// add follows the queue's next seed.
func (a *aim) add(path string, hits []exec.Hit) {
	if a == nil {
		return
	}
	a.watch(path, hits)
	distance := a.distance(hits)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.near = append(a.near, nearSeed{distance: distance})
}

// next reports false if the turn is the schedule's. A seed counts as one branch
// farther for each fourfold of its turns, so that a dead end does not keep them all.
func (a *aim) next() (sched.Turn, bool) {
	if a == nil {
		return sched.Turn{}, false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.turns++; a.turns%2 == 0 {
		return sched.Turn{}, false
	}
	best, lowest := -1, 0
	for i, s := range a.near {
		if cost := 2*int(s.distance) + bits.Len(s.turns); s.distance != places.Far && (best < 0 || cost <= lowest) {
			best, lowest = i, cost
		}
	}
	if best < 0 {
		return sched.Turn{}, false
	}
	a.near[best].turns++
	return sched.Turn{Seed: best, Runs: aimedRuns, Multiplier: 1}, true
}

// watch takes note of a saved input. One with no branch left to pass may have arrived.
func (a *aim) watch(path string, hits []exec.Hit) {
	if a == nil || a.distance(hits) != 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unchecked = append(a.unchecked, path)
}

// Check follows those inputs exactly, since a call on the way may not have returned.
func (a *aim) Check() error {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	paths := a.unchecked
	a.unchecked = nil
	a.mu.Unlock()
	for _, path := range paths {
		if a.arrived.Load() {
			break
		}
		reaches, err := a.Reaches(path)
		if err != nil {
			return err
		}
		if reaches && !a.arrived.Swap(true) {
			a.notef("reached the target %s, with %s", a.Name, path)
		}
	}
	return nil
}

// Conclude says, once the workers have ended, how near a campaign has come that did not arrive.
func (a *aim) Conclude(seeds []*Seed) error {
	if a == nil {
		return nil
	}
	if err := a.Check(); err != nil || a.arrived.Load() {
		return err
	}
	best, lowest := -1, places.Far
	for i, s := range a.near {
		if s.distance < lowest {
			best, lowest = i, s.distance
		}
	}
	if best < 0 {
		a.notef("the target %s has not been reached, and no input is on a known way there", a.Name)
	} else {
		a.notef("the target %s has not been reached; branches still to pass: %d, for %s", a.Name, lowest, seeds[best].Path)
	}
	return nil
}
