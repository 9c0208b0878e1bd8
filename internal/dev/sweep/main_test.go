package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

func TestOnlyListedProgramsRun(t *testing.T) {
	if err := runOne(t.TempDir(), "true"); err == nil || !strings.Contains(err.Error(), "not on the list") {
		t.Errorf("got %v", err)
	}
}

func TestADifferenceIsSeen(t *testing.T) {
	dir := t.TempDir()
	if _, err := rewrite.Program(testprog.Tool(t, "factor"), rewrite.Options{Dir: dir}); err != nil {
		t.Fatal(err)
	}
	m, err := target.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := agrees(m, work["factor"], dir); err != nil {
		t.Fatal(err)
	}
	impostor := filepath.Join(dir, "impostor")
	if err := os.Symlink(testprog.Tool(t, "echo"), impostor); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(impostor, m.File(abi.Cmp, 0)); err != nil {
		t.Fatal(err)
	}
	if err := agrees(m, work["factor"], dir); err == nil || !strings.Contains(err.Error(), "cmp build differs") {
		t.Errorf("got %v", err)
	}
}
