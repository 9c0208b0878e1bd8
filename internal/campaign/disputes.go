package campaign

import (
	"fmt"
	"slices"
	"sync"
)

// A few differences between Run and Trace are no fault of the executor: a wild
// read or a hash of an address goes by the process's layout. More than these are.
const (
	minWrongEndings   = 3
	wrongEndingsShare = 0.01 // of the inputs compared
	minDisputedEdges  = 16
	disputedShare     = 0.02 // of the edges reached
)

// disputes is the evidence that the executor's short cuts change what the program
// does. Any goroutine may use it.
type disputes struct {
	reached *reached
	notef   notifier

	mu                     sync.Mutex // guards all below
	compared, wrongEndings int
	edges                  map[uint32]bool // those that differ although traces agree on them
	reason                 string          // why the reference executor has taken over
}

func (d *disputes) countComparison() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.compared++
}

// addEnding counts an input that ended one way under Run and another under Trace.
func (d *disputes) addEnding() {
	d.mu.Lock()
	d.wrongEndings++
	wrong, compared := d.wrongEndings, d.compared
	d.mu.Unlock()
	if wrong >= minWrongEndings && float64(wrong) >= wrongEndingsShare*float64(compared) {
		d.demote(fmt.Sprintf("%d of %d inputs ended differently in a fresh process", wrong, compared))
	}
}

// addEdges counts edges that Run and Trace took differently.
func (d *disputes) addEdges(edges []uint32) {
	if len(edges) == 0 {
		return
	}
	d.mu.Lock()
	for _, edge := range edges {
		d.edges[edge] = true
	}
	disputed := len(d.edges)
	d.mu.Unlock()
	reached, _ := d.reached.edges()
	if disputed >= minDisputedEdges && float64(disputed) >= disputedShare*float64(reached) {
		d.demote(fmt.Sprintf("%d edges were taken differently in a fresh process", disputed))
	}
}

func (d *disputes) anyEdge() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.edges) > 0
}

// undisputed removes from edges those that have been counted.
func (d *disputes) undisputed(edges []uint32) []uint32 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(edges, func(edge uint32) bool { return d.edges[edge] })
}

// demote makes every worker change to the reference executor before its next run.
func (d *disputes) demote(reason string) {
	d.mu.Lock()
	first := d.reason == ""
	if first {
		d.reason = reason
	}
	d.mu.Unlock()
	if first {
		d.notef("snapshots do not suit this program, so it runs under fork: %s", reason)
	}
}

// demotion says why the reference executor has taken over; it is empty if it has not.
func (d *disputes) demotion() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reason
}
