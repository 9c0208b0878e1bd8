package campaign

import (
	"testing"
	"time"

	"spotfuzz/sched"
)

func TestOnlyTheDefaultScheduleIsHelped(t *testing.T) {
	for _, name := range sched.Names() {
		r := newRig(t, nil)
		r.Schedule, _ = sched.Parse(name)
		r.Instance.Dir = t.TempDir()
		c, err := New(r.Config)
		if err != nil {
			t.Fatal(err)
		}
		returns, hotBytes := !c.queue.returns.off, c.newWorker(t.Context(), 0).batch.hot != nil
		if want := name == sched.Default; returns != want || hotBytes != want {
			t.Errorf("%s: returns to the seed files %v, hot bytes %v", name, returns, hotBytes)
		}
	}
}

func TestStudyWaitsForTheOpening(t *testing.T) {
	as := newAccounts(past{})
	waiting := func() (names []string) {
		for _, a := range as.all {
			if as.mustWait(a) {
				names = append(names, a.name)
			}
		}
		return names
	}
	stretch := func(edges int) {
		for range edges {
			as.countFind(as.havoc, true)
		}
		as.countFind(as.havoc, false)
		as.countRuns(as.havoc, openingRuns)
	}
	stretch(openingFinds)
	if names := waiting(); len(names) == 0 || names[0] != "learn" || as.mustWait(as.havoc) {
		t.Errorf("while havoc finds edges, these wait: %v", names)
	}
	if as.opening.lasts(longestOpening + time.Second) {
		t.Error("the opening has no end")
	}
	stretch(openingFinds - 1)
	stretch(100)
	if names := waiting(); len(names) != 0 {
		t.Errorf("after havoc has stalled once, these wait: %v", names)
	}
}
