package forkserver

import (
	"cmp"
	"time"
	"unsafe"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// CompareLogger runs the build that logs the operands of comparisons.
type CompareLogger struct {
	server *Server
	log    *abi.CompareLog
	usual  time.Duration // the time-out
	// refusals counts the runs in a row that the snapshot worker could not take.
	refusals int
}

// StartCompareLogger prepares the comparison build in cfg.TargetDir.
func StartCompareLogger(cfg exec.Config) (*CompareLogger, error) {
	// The build is about as slow as the timed one.
	cfg.Timeout = SlowTimeout(cfg.Timeout)
	s, err := New(cfg, abi.Cmp, int(unsafe.Sizeof(abi.CompareLog{})))
	if err != nil {
		return nil, err
	}
	l := &CompareLogger{server: s, usual: cfg.Timeout, log: (*abi.CompareLog)(unsafe.Pointer(&s.Shared()[0]))}
	s.OnStart = l.reset
	return l, nil
}

func (l *CompareLogger) reset() {
	l.log.Count, l.log.CallCount = 0, 0
	clear(l.log.Repeats[:])
}

// Log runs input and returns what it compared, in order. The next call reuses the memory.
// A limit other than 0 is the time-out.
func (l *CompareLogger) Log(input []byte, limit time.Duration) (_ []abi.Compare, _ []abi.CompareArgs, err error) {
	l.server.SetTimeout(cmp.Or(limit, l.usual))
	if !l.logInWorker(input) {
		l.reset()
		_, err = l.server.Run(input)
	}
	return l.log.Compares[:min(l.log.Count, abi.MaxCompares)], l.log.Calls[:min(l.log.CallCount, abi.MaxCompareCalls)], err
}

// logInWorker reports whether the run could be made from a snapshot, which is several
// times quicker than a fork. A log only suggests inputs, so it needs no cross-check.
func (l *CompareLogger) logInWorker(input []byte) bool {
	const maxRefusals = 64 // past which the program is taken not to suit snapshots
	if l.refusals >= maxRefusals {
		return false
	}
	l.refusals++
	if _, err := l.server.Load([][]byte{input}); err != nil {
		return false // the fork will say what is wrong, if it is more than the worker
	}
	l.reset()
	stop := l.server.WorkOne()
	if stop != abi.StopNotable && stop != abi.StopStuck && stop != abi.StopOverdue {
		return false
	}
	l.refusals = 0
	return true
}

// Close ends the program.
func (l *CompareLogger) Close() error { return l.server.Close() }
