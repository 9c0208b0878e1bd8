package console

import (
	"bytes"
	"regexp"
	"sync"
	"testing"
	"time"
)

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

// await takes what has been written, once that matches.
func (o *output) await(t *testing.T, pattern string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		o.mu.Lock()
		text := o.text.String()
		matched := regexp.MustCompile(pattern).MatchString(text)
		if matched {
			o.text.Reset()
		}
		o.mu.Unlock()
		if matched {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("no %s in %q", pattern, text)
		}
	}
}

func TestLongWorkIsShown(t *testing.T) {
	for start, isTerminal := range map[string]bool{`spotfuzz: `: false, `\[[=>-]+\] +`: true} {
		out := new(output)
		m := newMeter(out, isTerminal)
		m.first, m.every = time.Millisecond, time.Millisecond
		_, finishOuter := m.begin("preparing")
		out.await(t, start+`preparing: \d+s so far`)
		advance, finish := m.begin("rewriting")
		advance(2, 5)
		out.await(t, start+`rewriting: 40% after \d+s`)
		finish()
		m.note("a note")
		out.await(t, `(?s)spotfuzz: a note\n.*`+start+`preparing`)
		finishOuter()
	}
}
