package campaign

import (
	"bytes"
	"context"
	"errors"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/calls"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/symptom"
)

// vetting is a Confirmer for a library whose calls we have made up. It excuses a crash that those are to blame for.
// Every way in which a crash is saved asks a Confirmer first.
type vetting struct {
	trust.Confirmer
	campaign *Campaign
	// executor is started for the first crash. A worker's own will not do, since another goroutine may confirm.
	executor exec.Executor
	// cleared has the lists that have been found not to be to blame for a bug. It crashes on many paths, and each would be vetted again.
	cleared map[[2]string]bool
	vetter  calls.Vetter
}

// program is the target's, with that vetting if it needs any.
func (c *Campaign) program() trust.Program {
	p := c.config.Target.Program
	if c.config.Library != nil {
		p.Tame = c.config.Library.Tamed
		p.NewConfirmer = func() (trust.Confirmer, error) {
			confirmer, err := c.config.Target.NewConfirmer()
			if err != nil {
				return nil, err
			}
			return &vetting{Confirmer: confirmer, campaign: c, cleared: map[[2]string]bool{}}, nil
		}
	}
	return p
}

func (v *vetting) Confirm(ctx context.Context, in input.Input) (finds.Verdict, error) {
	if v.executor != nil && v.vetter.IsKnownMisuse(in, v.witnesses) {
		return finds.Verdict{Excused: true}, nil
	}
	verdict, err := v.Confirmer.Confirm(ctx, in)
	return v.vet(ctx, in, verdict, err)
}

func (v *vetting) Compare(in input.Input, exitCode int) (finds.Verdict, bool, error) {
	verdict, differs, err := v.Confirmer.Compare(in, exitCode)
	verdict, err = v.vet(context.Background(), in, verdict, err)
	return verdict, differs && !verdict.Excused, err
}

func (v *vetting) Outlast(ctx context.Context, in input.Input, limit time.Duration) (finds.Verdict, error) {
	verdict, err := v.Confirmer.Outlast(ctx, in, limit)
	return v.vet(ctx, in, verdict, err)
}

func (v *vetting) vet(ctx context.Context, in input.Input, verdict finds.Verdict, err error) (finds.Verdict, error) {
	config, pair := &v.campaign.config, [2]string{verdict.Bug, calllist.TextOf(in)}
	if err != nil || !verdict.Crashed || v.cleared[pair] {
		return verdict, err
	}
	if v.executor == nil {
		if v.executor, err = config.Target.NewExecutor(); err != nil {
			return finds.Verdict{}, err
		}
		v.vetter = calls.NewVetter(config.Library, calls.Lab{Run: v.executor.Run, Can: config.Target.Abilities, Form: config.Target.Form})
	}
	short, misuse, err := v.vetter.Vet(in, verdict.Symptom, v.witnesses())
	switch {
	case err != nil:
		return finds.Verdict{}, err
	case misuse != nil:
		return finds.Verdict{Excused: true}, config.Instance.SaveMisuse(*misuse, config.Target.Form.Bytes(short))
	}
	again, err := v.Confirmer.Confirm(ctx, short)
	// A later call may have crashed on a heap that the last of these has spoilt. That would be another bug for each input.
	isCause := err == nil && again.Bug != verdict.Bug && (again.Symptom == symptom.Overwrite || again.Symptom == symptom.Freed)
	if v.cleared[pair] = verdict.Bug != "" && !isCause; isCause || err == nil && again.Bug == verdict.Bug {
		again.Instead = &short
		return again, nil
	}
	return verdict, nil
}

// witnesses are the data of an even spread of the queue's entries that have reached a new edge.
func (v *vetting) witnesses() (all [][]byte) {
	const most = 64 // which tells a share of a third from one of a tenth
	var pioneers []*finds.Seed
	for _, s := range v.campaign.queue.List() {
		if s.Pioneer {
			pioneers = append(pioneers, s)
		}
	}
	seen := map[string]bool{}
	for i := 0; i < len(pioneers); i += 1 + len(pioneers)/most {
		if in, err := v.campaign.queue.Read(new(corpus.Buffer), pioneers[i]); err == nil {
			if data := in.Parts[len(in.Parts)-1].Data; !seen[string(data)] {
				seen[string(data)], all = true, append(all, bytes.Clone(data))
			}
		}
	}
	return all
}

func (v *vetting) Close() (err error) {
	if v.executor != nil {
		err = v.executor.Close()
	}
	return errors.Join(err, v.Confirmer.Close())
}
