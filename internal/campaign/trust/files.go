package trust

import (
	"bytes"
	"slices"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// tryFilesAlone gives each changed file of a find the chance to be queued among the sound ones of its
// first ancestor. A spoilt file that is handed down hides from all descendants what the others could reach.
func (j *Judge) tryFilesAlone(f finds.Finding) error {
	if f.From.Parent == nil || j.Queue.Form.List || len(f.Input.Parts)-f.Input.Settings() < 2 || !j.worthQueueing(f) {
		return nil
	}
	given, err := j.Queue.Read(new(corpus.Buffer), f.From.Parent.FirstAncestor())
	if err != nil {
		return err
	}
	sound, changed := input.Input{Parts: slices.Clone(f.Input.Parts)}, []int(nil)
	for at := sound.Settings(); at < len(sound.Parts); at++ {
		if like := slices.IndexFunc(given.Parts, sound.Parts[at].IsLike); like >= 0 && !bytes.Equal(given.Parts[like].Data, sound.Parts[at].Data) {
			sound.Parts[at], changed = given.Parts[like], append(changed, at)
		}
	}
	for _, at := range changed {
		if len(changed) > 1 && err == nil && j.worthQueueing(f) {
			err = j.tryInstead(f, sound.With(at, f.Input.Parts[at].Data))
		}
	}
	return err
}
