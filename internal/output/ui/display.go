// Package ui shows a running campaign: as a screen on a terminal, and as plain lines elsewhere.
package ui

import (
	"fmt"
	"os"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/term"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/campaign/stats"
)

// Display shows one campaign.
type Display struct {
	out  *os.File
	note func(string)

	mu       sync.Mutex
	onScreen bool
	seen     map[string]bool
	held     []string // notes that wait for the screen to close
}

// New returns a display that writes its status to out and its notes through note.
func New(out *os.File, note func(string)) *Display {
	return &Display{out: out, note: note, seen: map[string]bool{}}
}

// Notify tells the user something, unless it has been told before.
func (d *Display) Notify(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.seen[message]:
	case d.onScreen:
		d.held = append(d.held, message)
	default:
		d.note(message)
	}
	d.seen[message] = true
}

// Show calls run, and shows status until it returns. It calls stop if the user asks to quit.
func (d *Display) Show(status func() stats.Status, stop func(), run func() error) error {
	d.mu.Lock()
	d.onScreen = term.IsTerminal(int(d.out.Fd())) && os.Getenv("TERM") != "dumb" && inForeground(d.out)
	d.mu.Unlock()
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = run()
	}()
	if d.onScreen {
		d.showScreen(status, stop, done)
	}
	d.showLines(status, done)
	if s := status(); s.Corpus+s.Crashes > 0 {
		d.printLine(s)
	}
	return err
}

func (d *Display) showScreen(status func() stats.Status, stop func(), done <-chan struct{}) {
	options := []tea.ProgramOption{tea.WithOutput(d.out), tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond)}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		options = append(options, tea.WithInput(nil))
	}
	program := tea.NewProgram(screen{status: status, notes: d.heldNotes, stop: stop}, options...)
	go func() {
		<-done
		program.Quit()
	}()
	_, err := program.Run()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.onScreen = false
	for _, message := range d.held {
		d.note(message)
	}
	if err != nil { // fuzzing goes on without it
		d.note("the screen failed: " + err.Error())
	}
}

func (d *Display) heldNotes() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.held
}

// showLines prints ever more rarely, so that a week's log stays short.
func (d *Display) showLines(status func() stats.Status, done <-chan struct{}) {
	told := map[string]bool{}
	for {
		select {
		case <-done:
			return
		case <-time.After(min(max(status().Session/10, 5*time.Second), 5*time.Minute)):
		}
		s := status()
		if s.Intake.Going {
			_, _ = fmt.Fprintf(d.out, "[%s] %s; %s edges\n", Span(s.Elapsed), intake(s), Count(s.Edges)) // as in printLine
			continue
		}
		d.printLine(s)
		for _, p := range problems(s) {
			if !told[p.name] {
				told[p.name] = true
				d.Notify(p.String())
			}
		}
	}
}

func (d *Display) printLine(s stats.Status) {
	line := fmt.Sprintf("[%s] %s runs, %s/s, %s; %s edges, queue %s, stability %.1f%%; bugs %d, crashes %d, hangs %d",
		Span(s.Elapsed), Count(s.Execs), Count(s.MinuteRate), s.Executor, Count(s.Edges), Count(s.Corpus), 100*s.Stability, s.Bugs, s.Crashes, s.Hangs)
	if s.Ignored > 0 {
		line += fmt.Sprintf(", ignored bugs %d", s.Ignored)
	}
	if s.Unconfirmed > 0 {
		line += fmt.Sprintf(", unconfirmed %d", s.Unconfirmed)
	}
	_, _ = fmt.Fprintln(d.out, safetext.Terminal(line)) // a full log must not end the campaign
}
