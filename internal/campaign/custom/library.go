// Package custom runs libraries that have AFL++'s custom mutator interface. Each is
// loaded into a helper process, so that its crashes and hangs are not the fuzzer's.
package custom

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"spotfuzz/internal/target/abi"
)

const (
	// maxBatch is the most inputs in one request or reply.
	maxBatch = 256
	// hangLimit is far above any usable mutator's call. Some read a large grammar as they start.
	hangLimit, startLimit = 3 * time.Second, time.Minute
	// A function is given up once its failures have cost this much, and a fifth of the session.
	patience = 10 * time.Second
)

var callNames = map[abi.MutatorCall]string{
	abi.MutatorInit: "init", abi.MutatorFuzz: "fuzz", abi.MutatorHavoc: "havoc_mutation", abi.MutatorPostProcess: "post_process",
	abi.MutatorFuzzCount: "fuzz_count", abi.MutatorHavocProbability: "havoc_mutation_probability", abi.MutatorQueueGet: "queue_get",
	abi.MutatorQueueNewEntry: "queue_new_entry", abi.MutatorInitTrim: "init_trim", abi.MutatorTrim: "trim", abi.MutatorPostTrim: "post_trim",
}

// Library is one mutator, and what has gone wrong with it. Any goroutine may use it.
type Library struct {
	path    string
	options Options
	began   time.Time

	mu      sync.Mutex
	defined uint32 // a bit for each call that it has and that has not been given up
	lost    map[abi.MutatorCall]time.Duration
	// restsUntil is when a function that has failed is next called.
	restsUntil map[abi.MutatorCall]time.Time
}

// Options is what a mutator needs of its campaign.
type Options struct {
	MaxLen int
	// Env holds more KEY=VALUE settings for the helper.
	Env []string
	// Dir is where the input of a first failure is kept.
	Dir    string
	Notify func(message string)
}

// Open loads a library once, to see that it works and which functions it has.
func Open(path string, options Options) (*Library, error) {
	l := &Library{path: path, options: options, began: time.Now(), lost: map[abi.MutatorCall]time.Duration{}, restsUntil: map[abi.MutatorCall]time.Time{}}
	m := l.NewInstance(0)
	defined, err := m.start()
	if err != nil {
		return nil, fmt.Errorf("cannot use the mutator %s: %w", path, err)
	}
	l.defined = defined
	m.Close()
	switch {
	case l.has(abi.MutatorFuzzSend):
		return nil, fmt.Errorf("the mutator %s has afl_custom_fuzz_send, which spotfuzz cannot call: it delivers each input itself, to a server too", path)
	case !l.Mutates() && !l.PostProcesses() && !l.Trims() && !l.has(abi.MutatorQueueGet) && !l.has(abi.MutatorQueueNewEntry):
		return nil, fmt.Errorf("the mutator %s has none of afl_custom_fuzz, afl_custom_havoc_mutation and afl_custom_post_process", path)
	case l.has(abi.MutatorPostRun):
		options.Notify(fmt.Sprintf("warning: afl_custom_post_run of %s is never called, since inputs run in batches", path))
	}
	return l, nil
}

func (l *Library) has(call abi.MutatorCall) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.defined>>call&1 != 0
}

// Mutates reports whether the library makes mutants.
func (l *Library) Mutates() bool { return l.has(abi.MutatorFuzz) || l.has(abi.MutatorHavoc) }

// PostProcesses reports whether the library changes inputs before they run.
func (l *Library) PostProcesses() bool { return l.has(abi.MutatorPostProcess) }

// Trims reports whether the library has all three functions of a trimmer.
func (l *Library) Trims() bool {
	return l.has(abi.MutatorInitTrim) && l.has(abi.MutatorTrim) && l.has(abi.MutatorPostTrim)
}

func (l *Library) ready(call abi.MutatorCall) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.defined>>call&1 != 0 && !time.Now().Before(l.restsUntil[call])
}

// fail reports a function's first failure, and keeps one that goes on failing from taking the campaign's time.
func (l *Library) fail(call abi.MutatorCall, input []byte, cost time.Duration, cause error) {
	const rest = 5 // times the cost
	l.mu.Lock()
	first, had := l.lost[call] == 0, l.defined>>call&1 != 0
	l.lost[call] += cost
	hopeless := l.lost[call] > max(patience, time.Since(l.began)/rest)
	if hopeless {
		l.defined &^= 1 << call
	}
	// Without its post-processing an input is another input, so that cannot come and go.
	if call != abi.MutatorPostProcess {
		l.restsUntil[call] = time.Now().Add(rest * cost)
	}
	l.mu.Unlock()

	name := "afl_custom_" + callNames[call]
	if first {
		message := fmt.Sprintf("warning: the mutator %s %v in %s; it is started again, and fuzzing goes on", l.path, cause, name)
		kept := filepath.Join(l.options.Dir, "mutator_failure_"+callNames[call])
		if input != nil && os.WriteFile(kept, input, 0o644) == nil {
			message += "; its input is in " + kept
		}
		l.options.Notify(message)
	}
	if hopeless && had {
		l.options.Notify(fmt.Sprintf("warning: %s of %s keeps failing, so this session goes on without it", name, l.path))
	}
}

// Instance is one copy of a library, with state of its own. One goroutine uses it at a time.
type Instance struct {
	*Library
	rng    *rand.Rand
	helper *helper // nil until it is needed, and after a failure
	// This helper has been told of the queue's first told entries, and of those in toldAhead.
	told      int
	toldAhead map[int]bool
}

// NewInstance makes a copy whose random seeds follow from seed.
func (l *Library) NewInstance(seed uint64) *Instance {
	return &Instance{Library: l, rng: rand.New(rand.NewPCG(seed, 0)), toldAhead: map[int]bool{}}
}

func (m *Instance) start() (defined uint32, err error) {
	h, err := startHelper(m.path, m.options.Env)
	if err != nil {
		return 0, fmt.Errorf("its helper cannot start: %w", err)
	}
	defined, complaint, err := h.ask(abi.MutatorMessage{Call: abi.MutatorInit, Value: m.rng.Uint32()}, nil, startLimit)
	if err != nil {
		return 0, fmt.Errorf("%w as it started", err)
	}
	if len(complaint) > 0 {
		h.stop()
		return 0, fmt.Errorf("%s", complaint[0])
	}
	m.helper, m.told = h, 0
	clear(m.toldAhead)
	return defined, nil
}

// call reports false if the library lacks the function, or it failed or is resting.
func (m *Instance) call(call abi.MutatorCall, value uint32, blobs ...[]byte) (result uint32, out [][]byte, ok bool) {
	if !m.ready(call) {
		return 0, nil, false
	}
	began := time.Now()
	var err error
	if m.helper == nil {
		_, err = m.start()
	}
	if err == nil {
		result, out, err = m.helper.ask(abi.MutatorMessage{Call: call, Value: value, MaxSize: uint32(m.options.MaxLen)}, blobs, hangLimit)
	}
	if err == nil {
		return result, out, true
	}
	m.helper = nil
	var input []byte
	if call == abi.MutatorFuzz || len(blobs) == 1 && call != abi.MutatorQueueGet {
		input = blobs[0]
	}
	m.fail(call, input, time.Since(began), err)
	return 0, nil, false
}

// Close lets the library finish, and ends its helper.
func (m *Instance) Close() {
	if m.helper == nil {
		return
	}
	if m.has(abi.MutatorDeinit) {
		// The helper exits in place of a reply, and is then stopped.
		_, _, _ = m.helper.ask(abi.MutatorMessage{Call: abi.MutatorDeinit}, nil, hangLimit)
	} else {
		m.helper.stop()
	}
	m.helper = nil
}
