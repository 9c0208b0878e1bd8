package forkserver

import (
	"unsafe"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// CompareLogger runs the build that logs the operands of comparisons.
type CompareLogger struct {
	server *Server
	log    *abi.CompareLog
}

// StartCompareLogger prepares the comparison build in cfg.TargetDir.
func StartCompareLogger(cfg exec.Config) (*CompareLogger, error) {
	// The build is about as slow as the timed one.
	cfg.Timeout = SlowTimeout(cfg.Timeout)
	s, err := New(cfg, abi.Cmp, int(unsafe.Sizeof(abi.CompareLog{})))
	if err != nil {
		return nil, err
	}
	l := &CompareLogger{server: s, log: (*abi.CompareLog)(unsafe.Pointer(&s.Shared()[0]))}
	s.OnStart = l.reset
	return l, nil
}

func (l *CompareLogger) reset() {
	l.log.Count, l.log.CallCount = 0, 0
	clear(l.log.Repeats[:])
}

// Log runs input and returns what it compared, in order. The next call reuses the memory.
func (l *CompareLogger) Log(input []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	l.reset()
	_, err := l.server.Run(input)
	return l.log.Compares[:min(l.log.Count, abi.MaxCompares)], l.log.Calls[:min(l.log.CallCount, abi.MaxCompareCalls)], err
}

// Close ends the program.
func (l *CompareLogger) Close() error { return l.server.Close() }
