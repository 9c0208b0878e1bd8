package forkserver

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/places"
)

// maxArg is the last argument that can hold the input or its size.
const maxArg = 16

var errOneBlock = errors.New("runs would start and end in one basic block; choose a later --exit")

// newSetup has what cfg says of runs, but for the places where they start and end.
func newSetup(cfg exec.Config) (setup abi.Setup, err error) {
	if cfg.Function != "" {
		if cfg.Entry != "" {
			return setup, errors.New("--function starts each run itself, so leave --entry out")
		}
		data, size := cmp.Or(cfg.DataArg, 1), cmp.Or(cfg.SizeArg, 2)
		if data == size || min(data, size) < 1 || max(data, size) > maxArg {
			return setup, fmt.Errorf("the buffer and the length must be two different arguments from 1 to %d", maxArg)
		}
		setup.DataArg, setup.SizeArg = uint32(data), uint32(size)
	}
	if cfg.Entry != "" || cfg.Function != "" {
		setup.Start = abi.StartAtPoint
	} else if d := delivery.For(cfg.Program); d.Early || d.Form.Takes(input.Fault) { // a call may fail before the input is read
		setup.Start = abi.StartWhenLoaded
	}
	if cfg.Ordered {
		setup.Ordered = 1
	}
	for _, f := range cfg.Expected {
		if f.Signal < 1 || int(f.Signal) >= len(setup.ExpectedDeaths) {
			return setup, fmt.Errorf("the workspace expects a fault with signal %d, which no fault has", f.Signal)
		}
		setup.ExpectedDeaths[f.Signal] = uint8(min(cfg.Expected.Children(f.Signal), math.MaxUint8))
		if f.Handled {
			setup.ExpectedJumps |= 1 << (f.Signal - 1)
		}
	}
	return setup, nil
}

// setupBuild adds those places, as breakpoints in one build.
func setupBuild(cfg exec.Config, manifest *target.Manifest, build abi.Build) (abi.Setup, error) {
	setup, err := newSetup(cfg)
	if err != nil {
		return setup, err
	}
	if cfg.Shortcuts && HasShortcuts(manifest) {
		setup.Shortcuts = 1
	}
	for _, p := range []struct {
		flag, place string
		point       *abi.Point
	}{{"--entry", cfg.Entry, &setup.Entry}, {"--function", cfg.Function, &setup.Entry}, {"--exit", cfg.Exit, &setup.Exit}} {
		if p.place == "" {
			continue
		}
		if *p.point, err = findPoint(manifest, build, p.place); err != nil {
			return setup, fmt.Errorf("%s %s: %w", p.flag, p.place, err)
		}
	}
	if cfg.Exit != "" && setup.Exit == setup.Entry {
		return setup, errOneBlock
	}
	return setup, nil
}

// findPoint resolves [MODULE+]ADDR or [MODULE+]NAME to the start of its basic block.
func findPoint(manifest *target.Manifest, build abi.Build, place string) (abi.Point, error) {
	module, block, err := places.Find(manifest, place)
	return abi.Point{Module: uint32(module), Addr: *block.In(build)}, err
}
