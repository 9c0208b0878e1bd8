package job

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/secrets"
	"spotfuzz/internal/campaign"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/grammar"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/store/workspace"
)

// Knowledge is what the user knows of the program's inputs. A campaign resumes with it.
type Knowledge workspace.Knowledge

// recall takes from the last session what has not been given in this one.
func (k *Knowledge) recall(last workspace.Knowledge, typed func(flag string) bool) {
	if !typed("mutator") && os.Getenv("AFL_CUSTOM_MUTATOR_LIBRARY") == "" {
		k.Mutators = last.Mutators
	}
	if !typed("grammar") {
		k.Grammar = last.Grammar
	}
	if !typed("target") {
		k.Target = last.Target
	}
}

// load reads the grammar and finds the mutators. Paths become absolute, since they are remembered.
func (k *Knowledge) load(config *campaign.Config) (err error) {
	const shownWarnings = 3
	named := strings.FieldsFunc(os.Getenv("AFL_CUSTOM_MUTATOR_LIBRARY"), func(r rune) bool { return strings.ContainsRune(";:,", r) })
	named, k.Mutators = append(named, k.Mutators...), nil
	for _, library := range named {
		// A bare name that is no file here is the loader's to find.
		if _, missing := os.Stat(library); missing == nil {
			library, err = filepath.Abs(library)
		}
		if err != nil {
			return err
		}
		if library != "" && !slices.Contains(k.Mutators, library) {
			k.Mutators = append(k.Mutators, library)
		}
	}
	isSet := func(name string) bool { return os.Getenv(name) != "" && os.Getenv(name) != "0" }
	config.Custom = campaign.Custom{Libraries: k.Mutators, Only: isSet("AFL_CUSTOM_MUTATOR_ONLY"), KeepOriginal: isSet("AFL_POST_PROCESS_KEEP_ORIGINAL")}
	if k.Grammar == "" {
		return nil
	}
	if config.Grammar, err = grammar.Load(k.Grammar); err != nil {
		return err
	}
	for _, warning := range config.Grammar.Warnings[:min(len(config.Grammar.Warnings), shownWarnings)] {
		console.Notef("warning: grammar %s: %s", k.Grammar, warning)
	}
	console.Notef("the grammar starts from its rule %s; --grammar FILE@RULE names another", config.Grammar.Start())
	k.Grammar, err = filepath.Abs(k.Grammar)
	return err
}

// apply completes a campaign's config, once its target is known.
func (k *Knowledge) apply(t *prepare.Target, config *campaign.Config) error {
	config.Custom.Env = []string{
		"AFL_CUSTOM_INFO_PROGRAM=" + t.Program.Path, "AFL_CUSTOM_INFO_PROGRAM_ARGV=" + strings.Join(t.Program.Args[1:], " "),
		"AFL_CUSTOM_INFO_PROGRAM_INPUT=" + t.Delivery().FixedPath, "AFL_CUSTOM_INFO_OUT=" + config.Instance.Dir,
	}
	// What `--env KEY` passes on is the user's to give, and is how a mutator gets its own settings.
	passed := slices.DeleteFunc(slices.Clone(t.Program.Env), func(setting string) bool { return strings.Contains(setting, "=") })
	config.Custom.Env = append(config.Custom.Env, secrets.Resolve(passed)...)
	if k.Target == "" {
		return nil
	}
	config.Goal = &finds.Goal{Name: k.Target, Locate: func() (finds.Route, error) { return routeTo(t, k.Target) }}
	// A wrong place must not be remembered.
	if _, err := config.Goal.Locate(); err != nil {
		return fmt.Errorf("--target %s: %w", k.Target, err)
	}
	return nil
}
