// Package fork runs each input in a fresh copy of the program, made by a fork
// server inside it. It is the reference for the faster snapshot executor.
package fork

import (
	"spotfuzz/exec"
	"spotfuzz/internal/run/forkserver"
	"spotfuzz/internal/target/abi"
)

// Start starts the program that was rewritten into cfg.TargetDir.
func Start(cfg exec.Config) (exec.OldExecutor, error) {
	s, err := forkserver.Start(cfg, abi.Fast, 0)
	if err != nil {
		return nil, err
	}
	return forkserver.NewExecutor(s, "fork"), nil
}
