package executors_test

import (
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

// The input is a letter. For 'l', large blocks take enough of the simulated kernel's slots to go once round the shadow.
const blocks = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
char *volatile small[20000], *volatile large[8], *volatile block;
int main(void) {
	volatile size_t size = 64;
	int how = getchar();
	char from[64] = {0};
	block = malloc(8);
	if (how == 'a') memcpy(block, from, size);
	if (how == 'b') memmove(block + 1, from, size);
	if (how != 'l') return 0;
	for (int i = 0; i < 20000; i++) small[i] = malloc(100);
	for (int i = 0; i < 8; i++) large[i] = malloc(2 << 20);
	for (int i = 0; i < 8; i++) free(large[i]);
	for (int i = 0; i < 20000; i++) free(small[i]);
}`

func TestCheckedBuildTellsCallsApartAndKeepsLargeBlocksFromSmall(t *testing.T) {
	config := rewritten(t, testprog.C(t, blocks, "-O1", "-U_FORTIFY_SOURCE"))
	config.Program.HeapCheck = true
	e := testrun.Start(t, executors.Snapshot, config)
	place := func(how string) uint64 { return e.Ask(func(*exec.Request) {}, []byte(how)).MemoryError }
	if a, b := place("a"), place("b"); a == 0 || b == 0 || a == b || place("a") != a || place("x") != 0 {
		t.Errorf("two calls that overflow are at %#x and %#x", a, b)
	}
	expect(t, e, "l", exit(0))
}
