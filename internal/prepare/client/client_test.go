package client

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/prepare/signatures"
	"spotfuzz/internal/target/api"
)

const library = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct box { const char *at; long left; };
struct stream { char *in; int count; };
void *box_new(const char *version) { return strcmp(version, "1.0") ? 0 : calloc(1, sizeof(struct box)); }
void box_give(struct box *b, const char *at, long size) { b->at = at, b->left = size; }
long box_left(struct box *b) { return b->left; }
int box_next(struct box *b, char **entry) { return box_left(b) ? *entry = strndup(b->at++, 1), b->left--, 0 : 1; }
int box_show(char *entry, int style, FILE *to) { return fprintf(to, "%c %d", *entry, style); }
int box_step(struct stream *s) { return s->in[s->count - 1] * 3; }
int box_check(FILE *f, const char *path) { return getc(f) + !fopen(path, "r"); }
void box_free(void **b) { free(*b); *b = 0; }
`

const client = `#include <stdio.h>
void *box_new();
static void *make(void) { return box_new("1.0"); }
int main(int argc, char **argv) {
	void *b = make();
	char bytes[99], *entry;
	FILE *f = fopen(argv[1], "r");
	long size = fread(bytes, 1, sizeof bytes, f);
	struct { char *in; int count; } s = {bytes, size};
	box_step(&s);
	box_check(f, argv[1]);
	box_give(b, bytes, size);
	while (!box_next(b, &entry)) box_show(entry, 42, stdout);
	box_free(&b);
	box_left(make());
	remove("kept");
}`

func TestRecord(t *testing.T) {
	for compiler, qemu := range map[string]string{"gcc": "true", "aarch64-linux-gnu-gcc": "qemu-aarch64", "arm-linux-gnueabihf-gcc": "qemu-arm", "mips-linux-gnu-gcc": "qemu-mips"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			testprog.Tool(t, qemu)
			testRecord(t, compiler)
		})
	}
}

func testRecord(t *testing.T, compiler string) {
	dir := t.TempDir()
	driver := exec.Program{Dir: dir, Library: filepath.Join(dir, "libbox.so")}
	testprog.Compile(t, compiler, testprog.Source(t, "box.c", library), driver.Library, "-shared", "-fPIC", "-s", "-O1")
	testprog.Compile(t, compiler, testprog.Source(t, "client.c", client), filepath.Join(dir, "client"), "-w", "-O0", "-Wl,--no-as-needed", "-L"+dir, "-lbox")
	kept := filepath.Join(dir, "kept")
	if err := os.WriteFile(kept, []byte("in a file"), 0o644); err != nil {
		t.Fatal(err)
	}
	a, _, err := signatures.Read(signatures.Options{Library: driver.Library})
	if err != nil {
		t.Fatal(err)
	}
	want := `r1 = box_new("1.0"); s2 = new(65536); s2@0 = data; ` + map[int]string{4: "s2@4", 8: "s2@8:4"}[a.Word] + ` = size; box_step(s2); box_check(file, path); box_give(r1, data, size); ` +
		`while (box_next(r1, &out3) == 0) { box_show(out3, 42, outfile); } box_free(&r1);`
	for _, command := range []string{"./client @@", "./client 'kept'"} {
		if list, err := Record(command, driver, a, []byte("a seed")); err != nil || list.String() != want {
			t.Errorf("%s gives %v\n%v, want\n%s", command, err, list, want)
		}
	}
	if p := a.Find("box_give").Params; p[1].Kind != api.Bytes || p[2].Kind != api.Length || p[2].Of != 1 {
		t.Errorf("box_give takes %+v", p)
	}
	if _, err := os.Stat(kept); err != nil {
		t.Error("the client's change lasted:", err)
	}
	for command, want := range map[string]string{"true": "libbox.so", "./absent": "cannot find", "a 'b": "quotes"} {
		if _, err := Record(command, driver, a, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", command, err, want)
		}
	}
}
