// Package sched decides which seed is fuzzed next, and for how long. It does no I/O.
//
// The default, cool, goes by novelty and by time. The first turn of a seed with a new edge finds 10 to 50
// times as much as a later one, while hot-spots hardly predict finds once a seed's run time is known.
// Typical values are geometric means. Edges that all seeds share count for nearly nothing in choosing the next.
package sched

import (
	"fmt"
	"math"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/hotspot"
)

// Default names the schedule that is used when none is asked for.
const Default = "cool"

// Schedule is one way of choosing seeds and giving them energy.
type Schedule struct {
	name   string
	start  func(*Queue) policy
	climbs bool
}

// policy is a schedule at work on one queue.
type policy interface {
	add(id int, in Seed)
	attend(id, turns int)
	setProfile(id int, profile []exec.EdgeTime)
	next() Turn
	observe(id int, results []exec.Result) (goOn bool)
}

var schedules = []Schedule{
	{name: "cool", start: func(q *Queue) policy { return &cool{q: q} }},
	{name: "spot", start: newSpot(hotspot.Weight, func(r hotspot.Ratios) float64 { return r.PE * r.PT })},
	{name: "spot-h", start: newSpot(1, func(r hotspot.Ratios) float64 { return r.PE })},
	{name: "spot-t", start: newSpot(0, func(r hotspot.Ratios) float64 { return r.PT })},
	{name: "afl", start: func(q *Queue) policy { return &passes{q: q, boost: noBoost} }},
	{name: "fast", start: func(q *Queue) policy {
		q.pathRuns = map[uint64]*uint64{}
		return &passes{q: q, boost: q.fastBoost}
	}},
	// The control for spot: the same range of multipliers, knowing nothing.
	{name: "random", start: func(q *Queue) policy {
		return &passes{q: q, boost: func(id int) float64 { return 0.4 + 2.6*q.seeds[id].luck }}
	}},
	// It leaves most of the time to the stages that seek costs.
	{name: "slow", climbs: true, start: func(q *Queue) policy { return &passes{q: q, boost: noBoost} }},
}

func noBoost(int) float64 { return 1 }

// fastBoost is AFLFast's 2^s / f: s turns so far, and f runs that took the seed's path.
func (q *Queue) fastBoost(id int) float64 {
	s := &q.seeds[id]
	return min(math.Ldexp(1, s.turns)/float64(*s.pathRuns), 32)
}

// Names lists the schedules.
func Names() []string {
	var names []string
	for _, s := range schedules {
		names = append(names, s.name)
	}
	return names
}

// Parse returns the schedule with the given name.
func Parse(name string) (Schedule, error) {
	for _, s := range schedules {
		if s.name == name {
			return s, nil
		}
	}
	return Schedule{}, fmt.Errorf("there is no schedule %q; choose one of %s", name, strings.Join(Names(), ", "))
}

func (s Schedule) String() string { return s.name }

// Climbs reports whether the schedule seeks the slowest inputs. Their exact counts matter, so they must not be trimmed.
func (s Schedule) Climbs() bool { return s.climbs }
