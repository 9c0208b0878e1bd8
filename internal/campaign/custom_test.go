package campaign

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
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

func TestEveryBuildGetsEachPartPostProcessed(t *testing.T) {
	stamp, list := regexp.MustCompile(`^<[0-9a-f]{6}>`), input.Form{List: true}
	runs, replies, crasher := map[string]int{}, 0, []byte(nil)
	build := func(name string) program {
		return func(input []byte, r *exec.Result) {
			runs[name]++
			if len(input) > 0 && !stamp.Match(input) {
				t.Errorf("the %s build got %q", name, input)
			}
			hit(r, 0)
			hit(r, 1+len(input)%7)
			if crasher == nil && len(runs) == 4 && name == "fast" && len(input) > 0 {
				crasher = bytes.Clone(input)
			}
			if crasher != nil && bytes.Equal(input, crasher) {
				crash(r)
			}
		}
	}
	r := newRig(t, nil).withSeeds("\x02\x00\x00\x00hi\x02\x00\x00\x00ho")
	r.Custom.Libraries, r.UntilCrash = []string{testprog.C(t, stamper, "-shared", "-fPIC")}, true
	r.Target.Form, r.Target.Abilities = list, exec.Abilities{Compares: true, Checks: true}
	r.before = func(request exec.Request, p *program) error {
		if *p = build(request.Build.String()); request.Want&exec.Replies != 0 {
			replies++
		}
		for _, in := range request.Inputs {
			for _, part := range in.Parts {
				if len(part.Data) > 0 && (!stamp.Match(part.Data) || stamp.Match(part.Data[8:])) {
					t.Errorf("the %s build got %q", request.Build, in)
				}
			}
		}
		return nil
	}
	r.Target.NewConfirmer = func() (trust.Confirmer, error) { return newOriginal("original", build("original")), nil }
	for _, session := range []string{"new", "resumed"} {
		if _, err := r.run(); !errors.Is(err, finds.ErrCrashFound) {
			t.Fatalf("the %s campaign ended with %v, after %v", session, err, runs)
		}
	}
	if _, saved := r.saved(workspace.Crashes); len(saved) != 1 || !bytes.Equal(list.Parse(nil, saved[0]).Flat(nil), crasher) {
		t.Errorf("saved %q, and the crash was on %q", saved, crasher)
	}
	if replies == 0 {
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
