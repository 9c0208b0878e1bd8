package trust

import (
	"bytes"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/dialog"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// HasTranscripts reports whether runs tell what was said in a conversation.
func (p *Panel) HasTranscripts() bool { return p.Queue.Form.List && p.simulates() }

// Converse is a dialog.Runner. The second world's program is started when first needed. If it fails, its runs are empty.
func (r *Runner) Converse(in input.Input, elsewhere bool) (dialog.Run, error) {
	return r.converseFor(r.panel.HangTimeout(), in, elsewhere)
}

func (r *Runner) converseFor(timeout time.Duration, in input.Input, elsewhere bool) (dialog.Run, error) {
	request := exec.Request{Inputs: []input.Input{in}, Want: exec.Replies, Shortcuts: true, Timeout: timeout}
	var result exec.Result
	var response exec.Response
	var err error
	if elsewhere {
		response = r.runElsewhere(request)
		result = response.Last()
	} else {
		result, response, err = r.One(request)
	}
	for i := range response.Transcript {
		response.Transcript[i].Data = bytes.Clone(response.Transcript[i].Data)
	}
	return dialog.Run{Result: result, Transcript: response.Transcript, OwnEdges: uint32(r.executor.Info().Edges - abi.ReplyRoom)}, err
}

func (r *Runner) runElsewhere(request exec.Request) (response exec.Response) {
	start := r.panel.Program.NewElsewhere
	if start == nil || r.lacksElsewhere {
		return response
	}
	var err error
	if r.elsewhere == nil {
		r.elsewhere, err = start()
	}
	if err == nil {
		request.Inputs, request.Fresh = []input.Input{r.post.one(request.Inputs[0])}, !r.panel.snapshots()
		response, err = r.elsewhere.Run(request)
	}
	if r.lacksElsewhere = err != nil; r.lacksElsewhere {
		r.panel.disputes.sayOnce("elsewhere", "the program does not run with another clock and other random bytes, so values in its replies are not followed: %v", err)
	}
	return response
}

// portable returns an input as it is to be given to the original, where values in replies differ and idling takes real time.
// If a run fails, the input stays as it is, and the campaign's next run says why.
func (j *Judge) portable(in input.Input) input.Input {
	if !j.HasTranscripts() {
		return in
	}
	short, err := dialog.Shed(in, j.Runner.Converse)
	if err == nil {
		short, err = dialog.ShortenIdling(short, j.Runner.Converse)
	}
	if err != nil {
		return in
	}
	pair, err := dialog.RunTwice(short, j.Runner.Converse)
	if err == nil {
		pair, _ = pair.Bind(j.Runner.Converse)
	}
	return pair.Input
}

// tryWithoutIdling gives a find the chance to be queued without that, which its mutants would all pay for.
func (j *Judge) tryWithoutIdling(f finds.Finding) error {
	if !dialog.Idles(f.Input) || !j.worthQueueing(f) {
		return nil
	}
	return j.tryInstead(f, dialog.WithoutIdling(f.Input))
}

// isIdlingLong reports whether a time-out may be only for the ticks that a run has idled through, which on the real kernel are spread over minutes.
func (j *Judge) isIdlingLong(f finds.Finding) bool {
	return dialog.Idles(f.Input) && !j.Queue.HasNewEdge(f.Hits)
}

// isOnlyLong reports whether a time-out is just the sum of many messages, as when a server forks for each.
// The run gets twice the time for as long as that brings replies to later messages, so a true hang costs little.
// The check outlasts its stage's time and the campaign's limits. What it leaves open is a hang, for triage to settle.
func (j *Judge) isOnlyLong(in input.Input) (bool, error) {
	const (
		many    = 8                  // with fewer, each message would be slow by itself
		longest = 8 * MinHangTimeout // with the runs before it, about as long as a campaign's end waits for suspects
	)
	if !j.HasTranscripts() || j.userTimeout > 0 || len(in.Parts) < many {
		return false, nil
	}
	for answered, timeout := -1, MinHangTimeout; timeout <= longest && j.backlog.ctx.Err() == nil; timeout *= 2 {
		run, err := j.Runner.converseFor(timeout, in, false)
		if err != nil || run.Status != exec.TimedOut {
			return err == nil && run.Status == exec.Exited, err
		}
		events := run.Transcript
		if len(events) == 0 || events[len(events)-1].After <= answered {
			return false, nil
		}
		answered = events[len(events)-1].After
	}
	return false, nil
}
