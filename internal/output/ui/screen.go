package ui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"spotfuzz/internal/campaign/stats"
)

// Drawing shares a core with the fuzzer, so it is done once a second.
const (
	refresh         = time.Second
	framesPerSecond = 4 // how often the terminal is brought up to date, as after a resize
)

// screen is the bubbletea model.
type screen struct {
	status func() stats.Status
	notes  func() []string
	stop   func()

	width, height int
	now           stats.Status
}

type tick struct{}

func (s screen) Init() tea.Cmd { return func() tea.Msg { return tick{} } }

func (s screen) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		switch msg.String() {
		case "ctrl+c", "q":
			s.stop()
			return s, tea.Quit // which gives the terminal back, so that a second Ctrl-C is a signal
		case "ctrl+z":
			return s, tea.Suspend
		}
	case tick:
		s.now = s.status()
		return s, tea.Tick(refresh, func(time.Time) tea.Msg { return tick{} })
	}
	return s, nil
}

func (s screen) View() tea.View {
	view := tea.NewView(draw(s.now, s.notes(), s.width, s.height))
	view.AltScreen = true
	return view
}
