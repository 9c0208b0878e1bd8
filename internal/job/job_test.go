package job

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spotfuzz/internal/campaign"
	"spotfuzz/internal/store/workspace"
)

// The cases are the same each time, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

// remembering returns a campaign whose last session left these options.
func remembering(t *testing.T, options workspace.Options) workspace.Instance {
	in := (&workspace.Workspace{Dir: t.TempDir()}).Instance("default")
	must(t, os.MkdirAll(in.Path(workspace.Queue), 0o755))
	must(t, in.SaveOptions(options))
	return in
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestIgnoredBugsAddUpUntilCleared(t *testing.T) {
	in := remembering(t, workspace.Options{Ignore: []string{"bbbbbbbb"}})
	for _, c := range []struct{ typed, want Ignore }{
		{nil, Ignore{"bbbbbbbb"}},
		{Ignore{"AAAAAAAA", "bbbbbbbb"}, Ignore{"aaaaaaaa", "bbbbbbbb"}},
		{Ignore{"aaaaaaaa", "none"}, nil},
		{Ignore{"none", "cccccccc"}, Ignore{"cccccccc"}},
	} {
		if got := c.typed.after(in); !slices.Equal(got, c.want) || c.typed.Check() != nil {
			t.Errorf("%q gives %q, %v; want %q", c.typed, got, c.typed.Check(), c.want)
		}
	}
	for _, id := range []string{"", "aaaaaaa", "aaaaaaaaa", "gggggggg", "aaaaaaaa\n"} {
		if (Ignore{id}).Check() == nil {
			t.Errorf("%q passes as an id", id)
		}
	}
}

func TestInterruptedSeedsAreOwedUntilTaken(t *testing.T) {
	owed, typed := t.TempDir(), t.TempDir()
	in := remembering(t, workspace.Options{Seeds: []string{owed, typed}})
	must(t, os.WriteFile(filepath.Join(in.Path(workspace.Queue), "id:000000,time:0,execs:0,orig:a"), []byte("a"), 0o644))
	var f Fuzz
	f.Seeds = []string{typed}
	must(t, f.owedSeeds(in))
	want := []string{owed, typed}
	if !slices.Equal(f.Seeds, want) {
		t.Fatalf("the seeds are %q, want %q", f.Seeds, want)
	}
	s := session{config: campaign.Config{Instance: in}}
	must(t, s.oweSeeds(workspace.Options{}, f.seedPaths))
	if saved, _ := in.Options(); !slices.Equal(saved.Seeds, want) {
		t.Errorf("%q are owed, want %q", saved.Seeds, want)
	}
	must(t, s.config.SeedsTaken())
	if saved, _ := in.Options(); len(saved.Seeds) > 0 {
		t.Errorf("%q are still owed", saved.Seeds)
	}
}

// A limit that is spent must end the session, since one of 0 means no limit.
func TestLimitsHoldAcrossRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.Uint64Range(0, 40).Draw(t, "limit")
		s, spent := session{config: campaign.Config{MaxExecs: limit}}, uint64(0)
		for _, runs := range rapid.SliceOf(rapid.Uint64Range(0, 10)).Draw(t, "runs") {
			spent += runs
			if left := s.hasLeft(time.Time{}, runs); left != (limit == 0 || spent < limit) {
				t.Fatalf("after %d of %d runs, more are allowed: %v", spent, limit, left)
			} else if !left {
				return
			}
		}
	})
	s := session{config: campaign.Config{MaxTime: 2 * time.Hour}}
	if !s.hasLeft(time.Now().Add(time.Hour), 0) || s.config.MaxTime > time.Hour || s.hasLeft(time.Now(), 0) {
		t.Errorf("%v is left of the last hour, or the deadline does not hold", s.config.MaxTime)
	}
}

func TestInputsOfOneNameAreAllCopied(t *testing.T) {
	var files, copied []string
	for _, name := range []string{"a", "a", "2-a", "a", "b"} {
		file := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(file, []byte(file), 0o644))
		files = append(files, file)
	}
	to := filepath.Join(t.TempDir(), "new")
	must(t, copyInto(to, files))
	entries, err := os.ReadDir(to)
	must(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(to, entry.Name()))
		must(t, err)
		copied = append(copied, string(data))
	}
	slices.Sort(files)
	if slices.Sort(copied); !slices.Equal(copied, files) {
		t.Errorf("%q were copied, of %q", copied, files)
	}
}

func TestOnlyIdleAFLVariablesAreNamed(t *testing.T) {
	env := []string{"HOME=/", "AFL_PRELOAD=a.so", "AFL_DEBUG="}
	if note := ignoredVariables(env); note != "" {
		t.Error(note)
	}
	const want = "these variables of AFL++ have no effect here: AFL_MAP_SIZE (not needed), AFL_ODD, AFL_USE_QASAN (use --heap-check)"
	if note := ignoredVariables(append(env, "AFL_USE_QASAN=1", "AFL_ODD=private", "AFL_MAP_SIZE=9")); note != want {
		t.Error(note)
	}
}
