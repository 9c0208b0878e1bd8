package campaign

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
)

// stamper puts a serial number before each input, so that no two results are alike.
const stamper = `#include <stdio.h>
#include <string.h>
static char out[2000];
void *afl_custom_init(void *afl, unsigned seed) { return out; }
size_t afl_custom_post_process(void *data, char *buf, size_t size, char **result) {
	static unsigned serial;
	sprintf(out, "<%06x>", serial++ & 0xffffff);
	memcpy(out + 8, buf, size);
	return *result = out, size + 8;
}`

// able is an executor with the abilities that the campaign looks for.
type able struct {
	*scripted
	replies int
}

func (*able) Checks() bool         { return true }
func (*able) ReadFresh() bool      { return false }
func (*able) Rewatch()             {}
func (*able) Spare(reads []uint32) {}
func (*able) TakeReport() uint64   { return 0 }
func (a *able) Replies() []byte    { a.replies++; return nil }

func (a *able) Log(input []byte, _ time.Duration) ([]abi.Compare, []abi.CompareArgs, error) {
	a.call(a.run, input)
	return nil, nil, nil
}

func TestEveryBuildGetsThePostProcessedInput(t *testing.T) {
	stamp := regexp.MustCompile(`^<[0-9a-f]{6}>`)
	runs, crasher := map[string]int{}, []byte(nil)
	build := func(name string) *able {
		p := func(input []byte, r *exec.Result) {
			runs[name]++
			if !stamp.Match(input) || stamp.Match(input[8:]) {
				t.Errorf("the %s build got %q", name, input)
				return
			}
			hit(r, 0)
			hit(r, 1+len(input)%7)
			if crasher == nil && len(runs) == 4 && name == "fast" {
				crasher = bytes.Clone(input)
			}
			if bytes.Equal(input, crasher) {
				crash(r)
			}
		}
		return &able{scripted: script(name, p, p)}
	}
	r, fast := newRig(t, nil).withSeeds("\x02\x00\x00\x00hi"), build("fast")
	r.Custom.Libraries, r.UntilCrash = []string{testprog.C(t, stamper, "-shared", "-fPIC")}, true
	r.Target.Messages = true
	r.Target.Start = func() (exec.OldExecutor, error) {
		return struct {
			*scripted
			Replier
		}{fast.scripted, fast}, nil
	}
	r.Target.StartChecked = func() (exec.OldExecutor, error) { return build("checked"), nil }
	r.Target.StartProfiler = func() (exec.Profiler, error) { return build("timed"), nil }
	r.Target.StartLogger = func() (CompareLogger, error) { return build("cmp"), nil }
	r.Target.StartConfirmer = func() (Confirmer, error) { return build("original"), nil }
	for _, session := range []string{"new", "resumed"} {
		if _, err := r.run(); !errors.Is(err, ErrCrashFound) {
			t.Fatalf("the %s campaign ended with %v, after %v", session, err, runs)
		}
	}
	if _, saved := r.saved(workspace.Crashes); len(saved) != 1 || !bytes.Equal(saved[0], crasher) {
		t.Errorf("saved %q, and the crash was on %q", saved, crasher)
	}
	if fast.replies == 0 {
		t.Error("the replies were never read")
	}
}

// diarist writes down its calls. Its mutants are numbers, and it does not want the seed "no".
const diarist = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static FILE *diary;
static char last[99], text[99];
static char *content(const char *path) {
	FILE *f = path ? fopen(path, "r") : NULL;
	text[f ? fread(text, 1, 98, f) : 0] = 0;
	if (f) fclose(f);
	return text;
}
void *afl_custom_init(void *afl, unsigned seed) { return diary = fopen(getenv("DIARY"), "a"); }
void afl_custom_deinit(void *data) { fclose(diary); }
char afl_custom_queue_get(void *data, const char *path) { return fprintf(diary, "get %s\n", content(path)), strcmp(text, "no") != 0; }
char afl_custom_queue_new_entry(void *data, const char *path, const char *parent) {
	fprintf(diary, "new %s", content(path));
	return fprintf(diary, " from %s\n", content(parent)), 0;
}
int afl_custom_init_trim(void *data, char *buf, size_t size) { return fprintf(diary, "trim %.*s\n", (int)size, buf), 0; }
size_t afl_custom_trim(void *data, char **out) { return 0; }
int afl_custom_post_trim(void *data, char kept) { return 0; }
size_t afl_custom_fuzz(void *data, char *buf, size_t size, char **out, char *add, size_t add_size, size_t max) {
	static int serial;
	sprintf(*out = last, "%d", serial++);
	return fprintf(diary, "fuzz %.*s to %s\n", (int)size, buf, last), strlen(last);
}`

func TestMutatorIsCalledInTheOrderOfAFL(t *testing.T) {
	r := newRig(t, func(input []byte, r *exec.Result) {
		hit(r, 0)
		if text := string(input); text == "no" || text == "37" || text == "412" {
			hit(r, 1+int(input[0]))
		}
	}).withSeeds("yes", "no")
	diary := filepath.Join(t.TempDir(), "diary")
	r.Custom = Custom{Libraries: []string{testprog.C(t, diarist, "-shared", "-fPIC")}, Only: true, Env: []string{"DIARY=" + diary}}
	r.MaxExecs = 3000
	r.mustRun()
	text, err := os.ReadFile(diary)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.HasPrefix(text, []byte("new yes from \nnew no from \nget ")) || !bytes.Contains(text, []byte("get no\n")) {
		t.Fatalf("the calls begin with %.99q", text)
	}
	current, previous, finds := "", "", 0
	for line := range strings.Lines(string(text)) {
		switch words := strings.Fields(line); {
		case words[0] == "get":
			current = words[1]
		case words[0] == "new" && current != "":
			if finds++; line != "new "+words[1]+" from "+current+"\n" || previous != "fuzz "+current+" to "+words[1]+"\n" {
				t.Errorf("%q follows %q", line, previous)
			}
		case words[0] != "new" && (words[1] != current || current == "no"):
			t.Fatalf("%q in the turn of %q", line, current)
		}
		previous = line
	}
	if finds != 2 {
		t.Errorf("it heard of %d finds", finds)
	}
}
