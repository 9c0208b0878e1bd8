package stages

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/breakout"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// listed is a queue entry, with what its run has used and the places that lead there. It lasts until the next is listed.
type listed struct {
	breakout.Subject
	opened *subject
	used   exec.Used
	// sites are those of the Views.
	sites  []site
	places []breakout.Place
}

// isUsers reports one of the first seed files, which get every attempt. A large corpus is mostly another campaign's mutants.
func isUsers(seed *finds.Seed) bool {
	const most = 32
	return seed.Parent == nil && seed.Index < most
}

func (s *injectStage) list(seed *finds.Seed) (listed, error) {
	in, err := s.reader.queue.Read(&s.reader.other, seed)
	if err != nil {
		return listed{}, err
	}
	used, err := s.watch(in, isUsers(seed) && len(in.Parts) > 1) // a snapshot after the first messages would hide what they do
	mayGuess := s.Command.IsScript || isUsers(seed) && s.reader.queue.Form.IsRemote()
	if err != nil || len(used.Paths) == 0 && !mayGuess {
		return listed{}, err
	}
	return s.survey(s.reader.open(seed, in), used)
}

func (s *injectStage) watch(in input.Input, fresh bool) (exec.Used, error) {
	if _, err := s.clock.Allowed(1); err != nil {
		return exec.Used{}, err
	} else if !s.clock.MayOverdraw(learnOverdraft) {
		return exec.Used{}, trust.ErrOverdrawn
	}
	_, response, err := s.judge.Runner.One(exec.Request{Inputs: []input.Input{in}, Want: exec.Sinks, Fresh: fresh, Shortcuts: true, Timeout: s.judge.HangTimeout()})
	return response.Used, err
}

// survey finds an entry's places. The user's seeds may have encoded spans that nobody has looked for yet.
func (s *injectStage) survey(opened *subject, used exec.Used) (listed, error) {
	first := opened.seed.FirstAncestor()
	e := listed{opened: opened, used: used, Subject: breakout.Subject{
		Form: s.reader.queue.Form, Input: opened.in, IsUsers: isUsers(opened.seed),
		Run: func(in input.Input) (exec.Used, error) { return s.watch(in, false) },
	}}
	if known := first.Known.Load(); first == opened.seed && (known == nil || !known.Studied) {
		s.reader.recognise(opened, (*shape.View).RecogniseEncodings)
	}
	e.sites = opened.sites()
	slices.Reverse(e.sites)
	for _, at := range e.sites {
		e.Views = append(e.Views, breakout.View{Part: at.part, View: at.view})
	}
	places := e.Find(used, s.Command)
	if len(places) == 0 {
		return e, nil
	}
	origin, err := s.reader.queue.Read(&s.reader.parent, first)
	if err == nil {
		e.places, e.IsBinary = places, bytes.IndexByte(origin.Flat(nil), 0) >= 0
	}
	return e, err
}

// study learns a seed's sizes and checksums ahead of their time, and tries it again. A long one gets no experiments.
func (s *injectStage) study(e listed) error {
	t := &turn{Visit: &finds.Visit{Owner: true}, subject: *e.opened}
	if t.recall(s.reader); e.Form.Size(e.Input) > maxRestudied {
		s.reader.recognise(&t.subject, (*shape.View).Recognise)
	} else if err := s.learn.run(t); err != nil {
		return err
	}
	e, err := s.survey(&t.subject, e.used)
	if err != nil {
		return err
	}
	repairers := map[int]*repairer{}
	e.Repair = func(view int, data []byte) (_ []byte, err error) {
		r, lab := repairers[view], s.learn.lab.on(&t.subject, e.sites[view])
		if !lab.logger.works {
			return data, nil
		}
		if r == nil {
			r = &repairer{Target: lab}
			if r.repairing, _, err = s.learn.solver.Repairing(r, lab.view.Data); err != nil {
				return nil, err
			}
			repairers[view] = r
		}
		return r.repair(data)
	}
	e.places = slices.DeleteFunc(e.places, func(p breakout.Place) bool { return p.IsGuess })
	_, err = s.try(e, true)
	return err
}

// repairer stands between the solver's repairs and a lab, and takes the repaired bytes instead of having them run and queued.
type repairer struct {
	solve.Target
	repairing solve.Target
	repaired  []byte
}

func (r *repairer) repair(data []byte) ([]byte, error) {
	_, err := r.repairing.Try("", [][]byte{data})
	return r.repaired, err
}

func (r *repairer) Try(op string, inputs [][]byte) ([]exec.Result, error) {
	if r.repairing == nil { // the solver is still finding the checksums
		return r.Target.Try(op, inputs)
	}
	r.repaired = inputs[0]
	return nil, nil
}
