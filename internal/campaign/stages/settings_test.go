package stages

import (
	"slices"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/settings"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// twoOptions is a program that knows -a, and -h, which only prints help.
type twoOptions struct{}

func (twoOptions) Calls(input.Input) ([]abi.CompareArgs, error) { return nil, nil }

func (twoOptions) Run(in input.Input) (exec.Result, error) {
	edge, code := uint32(slices.Index([]string{"", "-a", "-h"}, in.Parts[0].Name)+1), 0
	path := uint64(edge)
	switch edge {
	case 0:
		code = 2
	case 1, 2:
		path += 10 * uint64(len(in.Flat(nil)))
	}
	return exec.Result{ExitCode: code, Path: path, Hits: []exec.Hit{{Edge: edge, Count: 1}}}, nil
}

func TestAResumedCampaignKeepsItsOptions(t *testing.T) {
	form := input.Form{Kind: input.File, Extras: []input.Kind{input.Option}}
	survey := func(l *settingsLessons) (guesses int) {
		s, err := settings.NewSurvey(l.Catalogue, twoOptions{}, form, settings.Clues{}, form.Of([]byte("data")))
		for ; err == nil; guesses++ {
			if left, _ := s.Pending(); !left {
				return guesses
			}
			err = s.Next()
		}
		t.Fatal(err)
		return 0
	}
	first, second := newSettingsLessons(), newSettingsLessons()
	guesses := survey(first)
	file := corpus.Lessons{Instance: workspace.Instance{Dir: t.TempDir()}}
	var stored lessons
	if err := file.Save(lessons{Settings: first}); err != nil || !file.Load(&stored) {
		t.Fatal("the lessons were not stored:", err)
	}
	second.recall(stored.Settings)
	if again := survey(second); guesses == 0 || again != 0 {
		t.Errorf("it tried %d guesses, and %d when it was resumed", guesses, again)
	}
	works := map[string]bool{}
	for _, k := range second.Catalogue.Knobs {
		works[k.Name] = k.Works
	}
	if helps, known := works["-h"]; !works["-a"] || helps || !known || len(works) != 3 { // the third is the free one
		t.Errorf("it knows %v", works)
	}
}
