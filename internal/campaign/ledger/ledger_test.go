package ledger

import (
	"testing"
	"time"
)

func TestSharesFollowYield(t *testing.T) {
	earned := func(finds float64) time.Duration {
		l := NewAccounts(0, 0)
		l.Open(HavocName, Budget{})
		a := &Account{budget: Budget{Floor: 0.01, Ceiling: 0.25, Bank: time.Hour}, recentFinds: finds, recentSeconds: 9.9}
		l.all = append(l.all, a)
		l.havoc.recentFinds, l.havoc.recentSeconds = 99, 9.9
		l.pay(time.Second)
		return a.balance.Round(time.Millisecond)
	}
	const ms = time.Millisecond
	if dry, par, rich := earned(0), earned(99), earned(1000); dry != 10*ms || par != 100*ms || rich != 250*ms {
		t.Errorf("a second earns %v, %v and %v", dry, par, rich)
	}
}

func TestStudyWaitsForTheOpening(t *testing.T) {
	as := NewAccounts(0, 0)
	as.Open("learn", Budget{Floor: 0.01, Waits: true})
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
