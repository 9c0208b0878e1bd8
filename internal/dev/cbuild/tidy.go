package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// tidyFlags make Clang read what GCC does: unnamed parameters, and one built-in that it
// lacks. The analyzer follows a tenth of its usual paths, so that it takes seconds and not minutes.
var tidyFlags = strings.Fields(`-std=gnu2x -ffreestanding -mavx2 -D__builtin_ia32_pmaxub256=__builtin_elementwise_max
	-Xclang -analyzer-config -Xclang max-nodes=20000`)

// tidy runs clang-tidy on freestanding sources, with the checks of the nearest .clang-tidy.
func tidy(sources []string) error {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	header, err := abiHeader(filepath.Join(root, "internal", "target", "abi"))
	if err != nil {
		return err
	}
	tmp, err := os.MkdirTemp("", "cbuild")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(tmp) }()
	if err := os.WriteFile(filepath.Join(tmp, "abi.h"), header, 0o644); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, source := range sources {
		group.Go(func() error {
			cmd := exec.Command("clang-tidy", slices.Concat([]string{"--quiet", source, "--", "-isystem", tmp,
				"-iquote", filepath.Join(root, "internal", "target", "inject", "c")}, tidyFlags)...)
			out, err := cmd.CombinedOutput()
			if err != nil {
				_, _ = os.Stderr.Write(out)
				return fmt.Errorf("clang-tidy on %s: %w", source, err)
			}
			return nil
		})
	}
	return group.Wait()
}
