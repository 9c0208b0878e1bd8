package forkserver

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"spotfuzz/exec"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/places"
)

// maxArg is the last argument that can hold the input or its size.
const maxArg = 16

// newSetup turns the places that cfg names into breakpoints in one build.
func newSetup(cfg exec.Config, manifest *target.Manifest, build abi.Build) (setup abi.Setup, err error) {
	flag, entry := "--entry", cfg.Entry
	if cfg.Function != "" {
		if cfg.Entry != "" {
			return setup, errors.New("--function starts each run itself, so leave --entry out")
		}
		flag, entry = "--function", cfg.Function
		data, size := cmp.Or(cfg.DataArg, 1), cmp.Or(cfg.SizeArg, 2)
		if data == size || min(data, size) < 1 || max(data, size) > maxArg {
			return setup, fmt.Errorf("the buffer and the length must be two different arguments from 1 to %d", maxArg)
		}
		setup.DataArg, setup.SizeArg = uint32(data), uint32(size)
	}
	if entry != "" {
		setup.Start = abi.StartAtPoint
		if setup.Entry, err = findPoint(manifest, build, entry); err != nil {
			return setup, fmt.Errorf("%s %s: %w", flag, entry, err)
		}
	}
	if err := expectFaults(&setup, cfg.Expected); err != nil {
		return setup, err
	}
	if cfg.Shortcuts && HasShortcuts(manifest) {
		setup.Shortcuts = 1
	}
	if cfg.Exit != "" {
		if setup.Exit, err = findPoint(manifest, build, cfg.Exit); err != nil {
			return setup, fmt.Errorf("--exit %s: %w", cfg.Exit, err)
		}
		if setup.Exit == setup.Entry {
			return setup, errors.New("runs would start and end in one basic block; choose a later --exit")
		}
	}
	return setup, nil
}

func expectFaults(setup *abi.Setup, expected exec.ExpectedFaults) error {
	for _, f := range expected {
		if f.Signal < 1 || int(f.Signal) >= len(setup.ExpectedDeaths) {
			return fmt.Errorf("the workspace expects a fault with signal %d, which no fault has", f.Signal)
		}
		setup.ExpectedDeaths[f.Signal] = uint8(min(expected.Children(f.Signal), math.MaxUint8))
		if f.Handled {
			setup.ExpectedJumps |= 1 << (f.Signal - 1)
		}
	}
	return nil
}

// findPoint resolves [MODULE+]ADDR or [MODULE+]NAME to the start of its basic block.
func findPoint(manifest *target.Manifest, build abi.Build, place string) (abi.Point, error) {
	module, block, err := places.Find(manifest, place)
	return abi.Point{Module: uint32(module), Addr: *block.In(build)}, err
}
