package job

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/dialog"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// findReadiness gives the socket of a server that accepts before it is ready a delay. Time is virtual, so each trial costs one start.
func findReadiness(t *prepare.Target, seeds []string) error {
	const mostSeeds = 4 // a server that is not ready refuses them all
	d := t.Delivery()
	if d.Peer == nil || d.Peer.Socket().Client || d.Peer.Socket().IsOnDemand() || !t.Selected.Can().Simulated {
		return nil
	}
	var inputs []input.Input
	for _, path := range seeds[:min(len(seeds), mostSeeds)] {
		in, err := t.Runner.Read(path)
		if err != nil {
			return err
		}
		inputs = append(inputs, in)
	}
	if len(inputs) == 0 {
		inputs = append(inputs, d.Blank)
	}
	socket := d.Peer.Socket()
	socket.Delay = dialog.FindDelay(socket.Delay, func(delay time.Duration) dialog.Reception {
		socket.Delay = delay
		return receptionOn(t, socket, inputs)
	})
	if t.Program.Socket = socket.String(); socket.Delay > 0 {
		t.Note("the server accepts before it is ready, so runs start %v after that; the original and send.py wait too", socket.Delay)
	}
	return nil
}

// receptionOn leaves errors to the campaign, which meets them too if no delay helps.
func receptionOn(t *prepare.Target, socket messages.Socket, inputs []input.Input) (r dialog.Reception) {
	config := t.Config()
	config.Program.Socket, config.OnlySimulated = socket.String(), true // the real kernel would really wait
	executor, err := t.Runner.Start(config)
	if err != nil {
		return r
	}
	defer executor.Close()
	for _, in := range inputs {
		request := exec.Trace(in)
		request.Want |= exec.Replies
		response, err := executor.Run(request)
		if err != nil {
			break
		}
		r.Add(in, dialog.Run{Result: response.Last(), Transcript: response.Transcript})
	}
	return r
}
