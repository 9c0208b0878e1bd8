package campaign

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/messages"
)

// trimListStage is trimStage for a list of messages. It drops whole messages, and
// then chunks of those that are left, so the lengths are never cut.
type trimListStage struct{ trimStage }

func (s *trimListStage) run(t *turn) (err error) {
	if !t.owner || t.trimmed {
		return nil
	}
	t.trimmed = true
	if t.seed.trace == 0 { // the executor does not tell paths apart
		return nil
	}
	list := messages.Parse(nil, t.data)
	for run := max(len(list)/4, 1); run > 0 && err == nil; run /= 2 {
		for at := len(list) - run; at >= 0 && len(list) > run && err == nil; at -= run {
			list, err = s.prefer(t, list, slices.Concat(list[:at], list[at+run:]))
		}
	}
	for i := 0; i < len(list) && err == nil; i++ {
		list, err = s.shorten(t, list, i)
	}
	if err != nil || list.Size() >= len(t.data) {
		return err
	}
	return s.adopt(t, list.Bytes())
}

// shorten cuts halves of one message, then quarters and so on to sixteenths. Its
// first and last bytes stay, since they mostly name the message and end it.
func (s *trimListStage) shorten(t *turn, list messages.List, i int) (_ messages.List, err error) {
	const lineEnd = 2
	size := len(list[i])
	for chunk := size / 2; chunk >= max(size/trimFirstSteps, trimMinChunk); chunk /= 2 {
		for end := len(list[i]) - lineEnd; end-chunk >= trimMinChunk && err == nil; end -= chunk {
			shorter := slices.Clone(list)
			shorter[i] = slices.Concat(list[i][:end-chunk], list[i][end:])
			list, err = s.prefer(t, list, shorter)
		}
	}
	return list, err
}

// prefer returns shorter if it takes the seed's path, and otherwise list.
func (s *trimListStage) prefer(t *turn, list, shorter messages.List) (messages.List, error) {
	if s.clock.balance() < -trimOverdraft {
		return list, nil
	}
	s.batch.reset(1, t.seed.runTime)
	if err := s.batch.addMutant(shorter.Bytes(), 0); err != nil {
		return nil, err
	}
	results, err := s.batch.try(origin{op: "trim", parent: t.seed})
	if err != nil || results[0].Status != exec.Exited || results[0].Path != t.seed.trace {
		return list, err
	}
	return messages.Parse(nil, slices.Clone(s.batch.inputs[0])), nil
}
