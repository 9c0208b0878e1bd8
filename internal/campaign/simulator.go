package campaign

import "spotfuzz/internal/target/abi"

// simulator is what an executor on the simulated kernel can tell besides results.
type simulator interface {
	// TakeCalls returns the kinds of system call that runs have made since the last call.
	TakeCalls() abi.CallKinds
}

func (r *runner) takeCalls() abi.CallKinds {
	if s, ok := r.executor.(simulator); ok {
		return s.TakeCalls()
	}
	return abi.CallKinds{}
}
