package main

import (
	"slices"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

// within reports whether pkg is one of the roots, or lies below one.
func within(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return strings.HasPrefix(pkg+"/", "spotfuzz/"+root+"/")
	})
}

// TestImportsPointOneWay keeps the rewriter and the fuzzer apart: they share
// only stored formats, and meet in the commands.
func TestImportsPointOneWay(t *testing.T) {
	rules := []struct {
		says   string
		broken func(pkg, dep string) bool
	}{
		{"only commands import the rewriter", func(pkg, dep string) bool {
			return within(dep, "rewrite") && !within(pkg, "rewrite", "cmd", "internal/job", "internal/prepare", "internal/dev/sweep")
		}},
		{"the rewriter knows nothing of fuzzing", func(pkg, dep string) bool {
			return within(pkg, "rewrite") && within(dep, "exec", "hotspot", "sched", "internal/campaign")
		}},
		{"executors know nothing of policy", func(pkg, dep string) bool {
			return within(pkg, "exec") && within(dep, "hotspot", "sched", "internal/campaign")
		}},
		{"the model stands alone", func(pkg, dep string) bool {
			return within(pkg, "hotspot") && strings.HasPrefix(dep, "spotfuzz/") && !within(dep, "internal/base/edgeset")
		}},
		{"schedules run nothing", func(pkg, dep string) bool {
			return within(pkg, "sched") && dep == "os/exec"
		}},
		{"test helpers stay out of the product", func(pkg, dep string) bool {
			return within(dep, "internal/dev/testprog") && pkg == "spotfuzz/cmd/spotfuzz"
		}},
	}
	for line := range strings.Lines(testprog.Run(t, "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "spotfuzz/...")) {
		fields := strings.Fields(line)
		for _, dep := range fields[1:] {
			for _, rule := range rules {
				if rule.broken(fields[0], dep) {
					t.Errorf("%s depends on %s, but %s", fields[0], dep, rule.says)
				}
			}
		}
	}
}
