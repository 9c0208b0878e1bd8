package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var directive = regexp.MustCompile(`(?m)^//go:generate go run spotfuzz/internal/dev/cbuild (.*)$`)

func TestEmbeddedObjectsAreFresh(t *testing.T) {
	root, err := moduleRoot()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		for _, match := range directive.FindAllSubmatch(source, -1) {
			dir, args := filepath.Dir(path), strings.Fields(string(match[1]))
			if cross := crossCompilers[args[0]]; cross != "" {
				if _, err := exec.LookPath(strings.Fields(cross)[0]); err != nil && os.Getenv("CI") == "" {
					continue
				}
			}
			want, err := compile(dir, args[0], args[2:])
			if err != nil {
				return err
			}
			if got, _ := os.ReadFile(filepath.Join(dir, args[1])); !bytes.Equal(got, want) {
				t.Errorf("%s is stale; run go generate in %s", args[1], dir)
			}
			checked++
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d objects: %v", checked, err)
	}
}

func TestBlobRefusesWhatNothingWouldSetUp(t *testing.T) {
	for _, source := range []string{"int counter = 1;", "int x; int *const pointer = &x;"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "a.c"), []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := compile(dir, "blob", []string{"*.c"}); err == nil || !strings.Contains(err.Error(), "a blob cannot") {
			t.Errorf("%s: got %v, want a refusal", source, err)
		}
	}
}
