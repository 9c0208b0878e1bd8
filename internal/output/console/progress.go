package console

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// Work is shown once it has proved to be long. A log gets fewer lines the longer it goes on.
const (
	barAfter, barEvery  = time.Second / 2, time.Second / 4
	lineAfter, lineRest = 3 * time.Second, 10 * time.Second
	lineShare           = 4 // of the time so far, between two lines
)

// stderr is shared by notes and progress, so that neither is written over the other.
var stderr = newMeter(os.Stderr, term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb")

// Progress shows long work: as a bar on a terminal, and elsewhere as a line now and then. It shows
// the time even while advance is not called. Work that starts within other work is shown in its place.
func Progress(title string) (advance func(done, total int), finish func()) {
	return stderr.begin(title)
}

type meter struct {
	out          io.Writer
	drawsBar     bool
	first, every time.Duration

	mu    sync.Mutex
	works []*work // the innermost last
	timer *time.Timer
	bars  *mpb.Progress // nil unless the bar is drawn
	bar   *mpb.Bar
	label atomic.Pointer[string] // the bar reads it from a goroutine that mu's holder waits for
}

type work struct {
	title       string
	began       time.Time
	done, total int
}

func (w *work) String() string {
	took := time.Since(w.began).Truncate(time.Second)
	if w.total == 0 {
		return fmt.Sprintf("%s: %v so far", w.title, took)
	}
	return fmt.Sprintf("%s: %d%% after %v", w.title, 100*w.done/w.total, took)
}

func newMeter(out io.Writer, isTerminal bool) *meter {
	if isTerminal {
		return &meter{out: out, drawsBar: true, first: barAfter, every: barEvery}
	}
	return &meter{out: out, first: lineAfter, every: lineRest}
}

func (m *meter) begin(title string) (advance func(done, total int), finish func()) {
	w := &work{title: title, began: time.Now()}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.works = append(m.works, w); len(m.works) == 1 {
		m.timer = time.AfterFunc(m.first, m.show)
	}
	advance = func(done, total int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		w.done, w.total = done, total
	}
	return advance, func() { m.end(w) }
}

func (m *meter) end(w *work) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.works = slices.DeleteFunc(m.works, func(other *work) bool { return other == w }); len(m.works) == 0 {
		m.timer.Stop()
		m.erase()
	}
}

func (m *meter) show() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.works) == 0 {
		return
	}
	w := m.works[len(m.works)-1]
	if !m.drawsBar {
		_, _ = fmt.Fprintln(m.out, notePrefix, w) // there is nowhere else to say so
		m.timer.Reset(max(m.every, time.Since(m.works[0].began)/lineShare))
		return
	}
	m.label.Store(new(w.String()))
	if m.bars == nil {
		m.bars = mpb.New(mpb.WithOutput(m.out), mpb.WithWidth(30), mpb.WithAutoRefresh())
		m.bar = m.bars.AddBar(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *m.label.Load() })))
	}
	m.bar.SetTotal(int64(max(w.total, 1)), false)
	m.bar.SetCurrent(int64(w.done))
	m.timer.Reset(m.every)
}

func (m *meter) erase() {
	if m.bars != nil {
		m.bar.Abort(true)
		m.bars.Wait()
		m.bars = nil
	}
}

// note writes a line where the bar is, which then comes back below it.
func (m *meter) note(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.erase()
	_, _ = fmt.Fprintln(m.out, notePrefix, text) // as above
}
