package campaign

import (
	"context"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/abi"
)

// One difference after so many runs that agree is too small a share to count, unless it is a crash.
func TestOneHiddenCrashEndsShortcuts(t *testing.T) {
	const agreeing, enough = 500, 2000
	for _, hidesCrash := range []bool{false, true} {
		ctx, stop := context.WithCancel(t.Context())
		fullRuns, odd := 0, ""
		short := func(_ []byte, r *exec.Result) { hit(r, 0) }
		faithful := func(input []byte, r *exec.Result) {
			if hit(r, 0); odd != "" && string(input) == odd {
				if r.ExitCode = 1; hidesCrash {
					crash(r)
				}
			}
		}
		full := func(input []byte, r *exec.Result) {
			if fullRuns++; fullRuns > agreeing && odd == "" && len(input) > 8 {
				odd = string(input)
			} else if fullRuns > enough {
				stop()
			}
			faithful(input, r)
		}
		r := newRig(t, short).withSnapshots(short, faithful)
		r.MaxExecs, r.Target.Abilities.Shortcuts = 10_000_000, true
		r.before = func(request exec.Request, p *program) error {
			if request.Build == abi.Fast && !request.Fresh && !request.Shortcuts {
				*p = full
			}
			return nil
		}
		r.Target.NewConfirmer = func() (trust.Confirmer, error) { return newOriginal("original", faithful), nil }
		lock, err := r.Instance.Lock()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = lock.Close() })
		c, err := New(r.Config)
		if err == nil {
			err = c.Run(ctx)
		}
		if stop(); err != nil {
			t.Fatal(err)
		}
		if s := c.Status().Shortcuts; s.Disagreements == 0 || s.On == hidesCrash || r.told("crashed only on the full path") != hidesCrash {
			t.Errorf("hides a crash: %v; %+v, notes %q", hidesCrash, s, r.notes)
		}
	}
}
