package job

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/output/drcov"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/input"
)

// Showmap prints the edges that a file, or a folder of them, takes. With a
// drcovPath it writes their blocks there instead.
func Showmap(r prepare.Request, path, drcovPath string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("cannot read the input: %w", err)
	}
	inputs := []string{path}
	if info.IsDir() {
		if inputs, err = corpus.ListSeeds(path); err != nil {
			return err
		}
	}
	if len(inputs) == 0 {
		return fmt.Errorf("%s holds no input", path)
	}
	t, err := r.Borrow()
	if err != nil {
		return err
	}
	converted, err := t.Converter.Files(inputs, input.MaxSize)
	if err != nil {
		return err
	}
	defer converted.Remove()
	inputs = converted.Paths
	t.Builds.Cover(inputs)
	if err := t.Prepare(); err != nil {
		return err
	}
	counts := map[uint32]uint64{}
	err = t.Runner.Profile(inputs, func(i int, edges []exec.EdgeTime, result exec.Result) {
		for _, e := range edges {
			counts[e.Edge] += e.Count
		}
		switch result.Status {
		case exec.Crashed:
			t.Note("%s crashes the program", converted.Origin(inputs[i]))
		case exec.TimedOut:
			t.Note("%s timed out, so its counts are cut short", converted.Origin(inputs[i]))
		}
	})
	if err != nil {
		return err
	}
	edges := slices.Sorted(maps.Keys(counts))
	if drcovPath != "" {
		return writeDrcov(t, edges, drcovPath)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, edge := range edges {
		_, _ = fmt.Fprintf(out, "%06d:%d\n", edge, counts[edge]) // Flush has the error
	}
	return out.Flush()
}

func writeDrcov(t *prepare.Target, edges []uint32, path string) error {
	if !t.Selected.Can().Tables {
		return errors.New("edges under QEMU have no addresses, so there is no drcov for them")
	}
	manifest, err := target.Open(t.TargetDir())
	if err != nil {
		return err
	}
	log, err := drcov.Encode(manifest, edges)
	if err != nil {
		return err
	}
	return os.WriteFile(path, log, 0o644)
}
