package campaign

import (
	"errors"
	"io"
	"time"

	"spotfuzz/internal/target/abi"
)

// CompareLogger tells what an input makes the program compare.
type CompareLogger interface {
	// Log gives the run so long, or with 0 as long as an ordinary input may need.
	Log(input []byte, limit time.Duration) ([]abi.Compare, []abi.CompareArgs, error)
	io.Closer
}

// errNoLog ends the work of a stage that needs a log which cannot be had.
var errNoLog = errors.New("comparisons cannot be logged")

// logger runs one worker's comparison build, which it starts when first needed.
type logger struct {
	start func() (CompareLogger, error) // nil if there is no such build, or it has failed
	clock *clock
	notef notifier
	post  *postProcessor

	build CompareLogger
	limit time.Duration // as in Log
}

func (l *logger) works() bool { return l.start != nil }

// log returns what an input compares, until the next call. A build that fails is
// reported once, and from then on the error is errNoLog.
func (l *logger) log(input []byte) (compares []abi.Compare, calls []abi.CompareArgs, err error) {
	if !l.works() {
		return nil, nil, errNoLog
	}
	if _, err := l.clock.allowed(1); err != nil {
		return nil, nil, err
	}
	if l.build == nil {
		build, err := l.start()
		if err != nil {
			return nil, nil, l.fail(err)
		}
		l.build = build
	}
	compares, calls, err = l.build.Log(l.post.one(input), l.limit)
	l.clock.countRuns(1)
	if err != nil {
		return nil, nil, l.fail(err)
	}
	return compares, calls, nil
}

func (l *logger) fail(cause error) error {
	l.start = nil
	l.notef("%v, so they are left to chance: %v", errNoLog, cause)
	return errNoLog
}

func (l *logger) Close() error { return closeAll(l.build) }
