package inject_test

import (
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/triage"
	"spotfuzz/rewrite"
)

// The input is a function's letter, and an offset into a block of 20 bytes.
const wordReads = `#include <emmintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) int scan(const char *p) {
	return _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)p), _mm_setzero_si128()));
}
volatile __m128i copied;
__attribute__((noinline)) int copy(const char *p) { copied = _mm_loadu_si128((const __m128i *)p); return 0; }
int main(void) {
	char how, *volatile block = malloc(20);
	int offset;
	if (scanf("%c%d", &how, &offset) != 2) return 1;
	memset(block, 'a', 20);
	volatile int found = how == 's' ? scan(block + offset) : copy(block + offset);
}`

func TestOnlyAlignedScansMayReadPastABlock(t *testing.T) {
	path := testprog.C(t, wordReads, "-O2")
	config := exec.Config{Program: exec.Program{Path: path, Args: []string{path}, HeapCheck: true}, TargetDir: t.TempDir(), Timeout: time.Minute}
	if _, err := rewrite.Program(path, rewrite.Options{Dir: config.TargetDir}); err != nil {
		t.Fatal(err)
	}
	x, err := triage.New(config)
	if err != nil {
		t.Fatal(err)
	}
	defer x.Close()
	for input, overflows := range map[string]bool{
		"s4":  false, // inside the block
		"s16": false, // aligned, so it cannot leave the block's last page
		"s5":  true,
		"s8":  true,
		"s32": true, // aligned, but wholly outside
		"c16": true, // aligned, but no scan
	} {
		found, err := x.Examine([]byte(input))
		if c := found.Crash; err != nil || found.ExitCode != 0 && !overflows || (c != nil) != overflows || overflows && (c.Heap == nil || c.Heap.Misuse != "overflow") {
			t.Errorf("%s: %+v, %v", input, found, err)
		}
	}
}
