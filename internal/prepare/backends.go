package prepare

import (
	"slices"
	"time"

	"spotfuzz/internal/prepare/ports"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// findBackEnds starts a program that has exited after a refused connection again, with that accepted. If it then stays
// as a server, it sets Program.BackEnds and returns the new survey. Any other program, such as a client, keeps the first.
func (in *intake) findBackEnds(first ports.Survey, want messages.Port, limit time.Duration) ports.Survey {
	p := in.w.Program
	p.NoSandbox = false
	if known, _ := messages.ParseSocket(p.Socket); in.w.Port == "" && known.Client { // stored inputs keep their meaning
		return first
	}
	var backEnds []messages.Socket
	survey := first
	for survey.Ending.Happened && !survey.ReadsInput {
		known := len(backEnds)
		for _, s := range survey.Sockets {
			isRefused := s.Client && s.Network() != "udp" && !slices.Contains(backEnds, s)
			if isRefused && (in.w.Port == "" || !want.Matches(s)) {
				backEnds = append(backEnds, s)
			}
		}
		if len(backEnds) == known || len(backEnds) > abi.MaxBackEnds {
			return first
		}
		var err error
		if survey, err = ports.Watch(p, want, limit, backEnds...); err != nil {
			return first
		}
	}
	if len(backEnds) == 0 || survey.ReadsInput || !slices.ContainsFunc(survey.Sockets, func(s messages.Socket) bool { return isServer(s) && want.Matches(s) }) {
		return first
	}
	for _, s := range backEnds {
		in.w.Program.BackEnds = append(in.w.Program.BackEnds, s.String())
	}
	in.user.Note("the program exits if it cannot reach %s, so a back end there accepts from the start", names(backEnds))
	return survey
}
