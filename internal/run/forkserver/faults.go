package forkserver

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/target/input"
)

// allowFaults prepares a rewritten build for inputs that make calls fail, if it is to get any.
func (s *server) allowFaults(manifest *target.Manifest, build abi.Build) error {
	if !s.agent.form.Takes(input.Fault) {
		return nil
	}
	linked, err := manifest.LinkedIn(build)
	s.agent.takeFaults(failure.Table(linked))
	return err
}

func (a *agent) takeFaults(table abi.Failures) {
	a.shared.Failures, a.setup.HasFaults = table, 1
}

// listing returns the first of some inputs, with the fault that has its run list its calls.
func (a *agent) listing(inputs []input.Input) []input.Input {
	if len(inputs) == 0 || a.setup.HasFaults == 0 {
		return inputs
	}
	return []input.Input{{Parts: a.form.Add(slices.Clone(inputs[0].Parts), input.Part{Kind: input.Fault, Name: abi.ListCalls})}}
}

// passOver stands for a run that is of no use on the real kernel, as one with faults. It reaches nothing, so it is not kept.
func (s *server) passOver() exec.Result {
	s.log.clear()
	return exec.Result{}
}
