package campaign

import (
	"bytes"
	"slices"
	"sync"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// Each message of this server takes a while. So a long list passes any one time-out, but is a hang only if a message never ends.
func TestALongListIsNoHang(t *testing.T) {
	const each, stuckAt = 100 * time.Millisecond, 15
	list := input.Form{List: true}
	for _, stuck := range []bool{false, true} {
		r := timedRig(t, func(sent []byte, res *exec.Result) {
			hit(res, 0)
			hit(res, 1)
			if n := bytes.Count(sent, []byte("\n")); n > 2*stuckAt {
				hit(res, 2)
				if res.Duration = time.Duration(n) * each; stuck {
					res.Duration = time.Hour
				}
			}
		}).withSeeds(string(list.Bytes(list.Of(slices.Repeat([][]byte{[]byte("a\n")}, 2*stuckAt)...))))
		r.Target.Form, r.Target.Abilities.Simulated, r.MaxExecs = list, true, 20_000
		only(t, "havoc", "hangs")
		if stuck { // the campaign ends during the check
			r.MaxTime = 4 * time.Second
		}
		outlast := sync.OnceFunc(func() { time.Sleep(r.MaxTime) })
		r.after = func(request exec.Request, _ input.Input, response *exec.Response) {
			answered := int(request.Timeout / each)
			if stuck {
				answered = min(answered, stuckAt)
			}
			if stuck && request.Want&exec.Replies != 0 && response.Last().Status == exec.TimedOut {
				outlast()
			}
			response.Transcript = messages.Transcript{{Kind: abi.EventReply, After: answered}}
		}
		if s := r.mustRun(); s.TimeoutRuns == 0 || (s.Hangs > 0) != stuck {
			t.Errorf("stuck %v: %d hangs in %d time-outs", stuck, s.Hangs, s.TimeoutRuns)
		}
	}
}
