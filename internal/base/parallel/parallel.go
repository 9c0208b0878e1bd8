// Package parallel spreads work over the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// chunk is how many turns a worker claims at once: few enough to balance
// uneven work, enough to keep the shared counter cold.
const chunk = 32

// For calls do for each i below n. Each worker has one S as scratch space.
func For[S any](n int, do func(scratch *S, i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			scratch := new(S)
			for {
				start := int(next.Add(chunk)) - chunk
				if start >= n {
					return
				}
				for i := start; i < min(n, start+chunk); i++ {
					do(scratch, i)
				}
			}
		})
	}
	workers.Wait()
}
