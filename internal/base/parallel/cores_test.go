package parallel

import (
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCoresFollowTheUser(t *testing.T) {
	allowed := AllowedCores()
	last := allowed[len(allowed)-1]
	for text, want := range map[string][]int{"none": nil, strconv.Itoa(last): {last}} {
		wish, err := ParseCores(text, 1)
		cores, release := ClaimCores(wish, 1)
		release()
		if !slices.Equal(cores, want) || err != nil {
			t.Errorf("%s gives %v, %v", text, cores, err)
		}
	}
	for _, text := range []string{"-1", "first", "", strconv.Itoa(last)} {
		if wish, err := ParseCores(text, 2); err == nil {
			t.Errorf("%q gives %v for two workers", text, wish)
		}
	}
}

// The load stands for another container's campaigns: it is bound to the core, and boundCores cannot see it.
func TestABusyCoreComesLast(t *testing.T) {
	allowed := AllowedCores()
	if len(allowed) < 2 {
		t.Skip("there is only one core")
	}
	const threads = 4 // the other core may have the load of other tests, so one good try is enough
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads + 2))
	for _, pair := range [][]int{{allowed[0], allowed[1]}, {allowed[1], allowed[0]}} {
		var stop atomic.Bool
		var load, pinned sync.WaitGroup
		pinned.Add(threads)
		for range threads {
			load.Go(func() {
				_ = Pin(pair[0])
				pinned.Done()
				for !stop.Load() {
					runtime.KeepAlive(pair)
				}
			})
		}
		pinned.Wait()
		avoided := false
		for try := 0; try < 100 && !avoided; try++ {
			avoided = idlestFirst(slices.Clone(pair), 1)[0] == pair[1]
		}
		stop.Store(true)
		load.Wait()
		if !avoided {
			t.Errorf("core %d is chosen although it is busy", pair[0])
		}
	}
}
