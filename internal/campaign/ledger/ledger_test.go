package ledger

import (
	"slices"
	"testing"
	"time"
)

func TestSharesFollowRecentFinds(t *testing.T) {
	as := NewAccounts(0, 0)
	earning := Budget{Earns: true, Bank: time.Hour}
	havoc, early, late := as.Open(HavocName, Budget{}), as.Open("early", earning), as.Open("late", earning)
	guard := as.Open("guard", Budget{Share: 0.02, Bank: time.Hour})
	// In each second, every finder has ten finds. The shares are those of the last second, in thousandths.
	shares := func(seconds int, finders ...*Account) (got [3]int64) {
		for range seconds {
			for _, a := range slices.Repeat(finders, 10) {
				as.CountFind(a, true)
			}
			early.balance, late.balance, guard.balance = 0, 0, 0
			as.pay(time.Second)
		}
		for i, a := range []*Account{early, late, guard} {
			got[i] = a.balance.Round(5 * time.Millisecond).Milliseconds()
		}
		return got
	}
	if got := shares(100, havoc, early); got != [3]int64{175, 10, 20} {
		t.Errorf("with half the finds and with none, stages get %v", got)
	}
	if got := shares(900, havoc, late, guard, havoc); got != [3]int64{5, 125, 20} {
		t.Errorf("once the first has run dry and the others find a quarter each, they get %v", got)
	}
	as.pay(1000 * time.Hour)
	if got := shares(1); got != [3]int64{200, 200, 20} {
		t.Errorf("when nothing is found, they get %v", got)
	}
}

func TestStudyWaitsForTheOpening(t *testing.T) {
	as := NewAccounts(0, 0)
	as.Open("learn", Budget{Share: 0.01, Waits: true})
	as.Open(HavocName, Budget{})
	waiting := func() (names []string) {
		for _, a := range as.all {
			if as.MustWait(a) {
				names = append(names, a.name)
			}
		}
		return names
	}
	stretch := func(edges int) {
		for range edges {
			as.CountFind(as.havoc, true)
		}
		as.CountFind(as.havoc, false)
		as.countRuns(as.havoc, openingRuns)
	}
	stretch(openingFinds)
	if names := waiting(); len(names) == 0 || names[0] != "learn" || as.MustWait(as.havoc) {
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

func TestAShareRisesWhileNoEdgeIsFound(t *testing.T) {
	as := NewAccounts(0, 0)
	as.opening.over = true
	havoc, a := as.Open(HavocName, Budget{}), as.Open("costs", Budget{Share: 0.125, Stalled: 0.5, Bank: time.Hour})
	for _, c := range []struct {
		later   time.Duration
		newEdge bool
		want    time.Duration
	}{{time.Minute, true, time.Second}, {time.Minute, false, time.Second}, {time.Hour, false, 4 * time.Second}, {0, true, time.Second}} {
		as.Started, a.balance = as.Started.Add(-c.later), 0
		as.CountFind(havoc, c.newEdge)
		if as.pay(8 * time.Second); a.balance != c.want {
			t.Errorf("%+v: it gets %v", c, a.balance)
		}
	}
}
