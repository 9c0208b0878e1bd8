package prepare

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/prepare/ports"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/messages"
)

// findSocket sets Program.Socket if the program is a server or a client, and says so.
// With no --port, a program that takes a file or reads stdin is neither.
func (in *intake) findSocket() error {
	w, d := in.w, delivery.For(in.w.Program)
	want, err := messages.ParsePort(w.Port)
	switch {
	case err != nil:
		return err
	case w.Port == "" && (w.Function != "" || d.Named):
		return nil
	case w.Function != "" || d.Named:
		return errors.New("with --port the input goes to a socket, so it cannot also go to @@, @{NAME}, -f, --cgi or --function")
	case w.Program.NoSandbox && w.Port != "":
		return errors.New("--port does not go with --no-sandbox: " + needsSandbox)
	}
	if w.Program.BackEnds = nil; want.NamesStarter() {
		if found, err := in.tryHandovers(want, w.Port); found || err != nil {
			return err
		}
		return fmt.Errorf("`%s` reads none of the sockets that %s could start it with; check that it has the option for that", safetext.Shell(w.Program.Args...), w.Port)
	}
	began, limit := time.Now(), in.patience.cut(ports.LongestWork)
	survey, err := in.watchSockets(want, limit)
	if errors.Is(err, launch.ErrNoNetwork) || errors.Is(err, launch.ErrNoLoopback) {
		return err
	}
	in.overdue = limit < ports.LongestWork && time.Since(began) > limit && !survey.ReadsInput
	if err == nil && !in.overdue {
		if found, err := in.tryHandovers(want, survey.Starters()...); found || err != nil {
			return err
		}
		survey = in.findBackEnds(survey, want, limit)
	}
	isWanted := w.Port != "" && slices.ContainsFunc(survey.Incidental, want.Matches)
	if err == nil && !w.Program.NoSandbox && !isWanted && givesUp(survey) {
		return in.gaveUp(survey)
	}
	if w.Port == "" && !d.Serves && (err != nil || survey.ReadsInput || len(survey.Sockets) == 0) {
		if i := slices.IndexFunc(survey.Sockets, isServer); i >= 0 {
			in.user.Note("the program reads stdin, so the input goes there; `--port %s` sends it to the socket", safetext.Shell(survey.Sockets[i].Where()))
		} else if survey.ReadsInput && survey.Stdio.Asks {
			in.user.Note("the program reads stdin, so the input goes there; if it is a server, `--port inetd` makes that a socket")
		}
		return nil // if it takes no input at all, feed says so
	}
	if err != nil {
		return err
	}
	sockets := survey.Sockets
	if w.Port != "" {
		sockets = slices.Concat(sockets, survey.Incidental)
	}
	chosen := slices.IndexFunc(sockets, want.Matches)
	if chosen < 0 {
		return in.noSocket(survey, sockets)
	}
	return in.chooseSocket(sockets[chosen], survey.Sockets)
}

func (in *intake) tryHandovers(want messages.Port, starters ...string) (found bool, _ error) {
	socket, found := ports.FindHandover(in.w.Program, want, starters)
	if !found {
		return false, nil
	}
	return true, in.chooseSocket(socket, nil)
}

func (in *intake) chooseSocket(chosen messages.Socket, all []messages.Socket) error {
	w := in.w
	if w.Program.NoSandbox {
		return fmt.Errorf("the program takes its input on %s, so leave out --no-sandbox: %s", chosen.Where(), needsSandbox)
	}
	in.user.Note("%s", describeChoice(chosen, all))
	if known, err := messages.ParseSocket(w.Program.Socket); err == nil && known.Where() == chosen.Where() {
		chosen.Delay = known.Delay // only a campaign's seeds can show it
	}
	w.Program.Socket, w.ArgsKnown = chosen.String(), true
	return nil
}

func isServer(s messages.Socket) bool { return !s.Client }

// watchSockets watches the program start, always in the sandbox. A server with a console on stdin
// may exit at EOF. So with --port it is tried again with stdin held open, which is kept if it then listens.
func (in *intake) watchSockets(want messages.Port, limit time.Duration) (ports.Survey, error) {
	in.w.Program.OpenStdin = false
	p := in.w.Program
	p.NoSandbox = false
	survey, err := ports.Watch(p, want, limit)
	isWanted := func(s messages.Socket) bool { return isServer(s) && want.Matches(s) }
	if err != nil || in.w.Port == "" || !survey.MetEOF || slices.ContainsFunc(slices.Concat(survey.Sockets, survey.Incidental), func(s messages.Socket) bool { return s.Client && want.Matches(s) }) {
		return survey, err
	}
	p.OpenStdin = true
	if open, err := ports.Watch(p, want, limit); err == nil && slices.ContainsFunc(open.Sockets, isWanted) {
		in.w.Program.OpenStdin, survey = true, open
	}
	return survey, nil
}

const needsSandbox = "a server or a client always gets a network of its own; --allow-write / lets it write anywhere"

// givesUp reports whether the program looks like a server that has failed to start.
func givesUp(s ports.Survey) bool {
	if !s.Ending.Happened || s.ReadsInput || slices.ContainsFunc(s.Sockets, func(s messages.Socket) bool { return s.Client }) {
		return false
	}
	return len(s.Sockets) > 0 || s.Ending.Status != 0 && (s.Failure != nil || len(s.Logged) > 0)
}

func (in *intake) gaveUp(s ports.Survey) error {
	text := fmt.Sprintf("`%s` %v as it started", safetext.Shell(in.w.Program.Args...), s.Ending)
	if len(s.Sockets) > 0 {
		text += ", after it had opened " + names(s.Sockets)
	}
	if s.Failure != nil {
		text += fmt.Sprint("; ", s.Failure)
	}
	if len(s.Logged) > 0 {
		text += fmt.Sprintf("; its last message to syslog was %.200q", s.Logged)
	}
	return errors.New(text + feed.Quote(s.Output))
}

func describeChoice(chosen messages.Socket, all []messages.Socket) string {
	text := fmt.Sprintf("the program is a server on %s; an input is the messages that it is sent", chosen.Where())
	if chosen.Client {
		text = fmt.Sprintf("the program is a client of %s; an input is the messages that the server sends", chosen.Where())
	} else if starter := chosen.Starter(); starter != "" {
		text = fmt.Sprintf("the program is a server that %s starts, so it is given %s; an input is the messages that it is sent", starter, chosen.Where())
	}
	others := slices.DeleteFunc(slices.Clone(all), func(s messages.Socket) bool { return s == chosen })
	if len(others) > 0 {
		text += "; --port chooses another: " + names(others)
	}
	return text
}

func (in *intake) noSocket(survey ports.Survey, sockets []messages.Socket) error {
	command := safetext.Shell(in.w.Program.Args...)
	switch {
	case len(sockets) > len(survey.Incidental):
		return fmt.Errorf("`%s` has no socket that --port %s names; it has %s", command, in.w.Port, names(sockets))
	case survey.Ending.Happened && survey.Ending.Status != 0:
		return fmt.Errorf("`%s` opened no socket for its input, and %v%s", command, survey.Ending, feed.Quote(survey.Output))
	case survey.Failure != nil:
		return fmt.Errorf("`%s` opened no socket: %w%s", command, survey.Failure, feed.Quote(survey.Output))
	}
	return fmt.Errorf("`%s` opened no socket for its input%s", command, feed.Quote(survey.Output))
}

func names(sockets []messages.Socket) string {
	var names []string
	for _, s := range sockets {
		names = append(names, s.Where())
	}
	return strings.Join(names, ", ")
}
